#!/bin/bash
# Under another launcher, the survey starts each library's ranks on the hosts and finds a slow link.
[ -n "${TESTHOSTS-}" ] || exec "$(dirname "$0")/../../scripts/testhosts" --hosts 3 "$0" "$@"
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

for tool in mpiexec.hydra mpicc.mpich mpicc.openmpi mpirun.openmpi; do
    command -v $tool >/dev/null || skip "$tool is not installed"
done

test_three_hosts_with_both_peers_and_a_slow_link() {
    testhosts on 2 tc qdisc add dev eth0 root tbf rate 1mbit burst 4kb latency 1s
    mkdir scratch
    TMPDIR=$PWD/scratch expect 0 testhosts hydra sinew bench --quick --out results \
        --peer mpich --peer openmpi --only pairs,exports
    holds out "From host0 to host1"
    holds out "Slow with every other host: host2"
    equal "$(ls -A scratch)" ""
    expect 0 python3 - results/result.json <<'CHECK'
import json, sys
result = json.load(open(sys.argv[1]))
assert [host["name"] for host in result["measured"]["hosts"]] == ["host0", "host1", "host2"]
assert all(link["slow"] for link in result["pairs"]["links"] if link["from"] == 2)
sinew, mpich, open_mpi = result["libraries"]
assert "shm=0 udp=1" in sinew["path"]
assert mpich["version"].startswith("MPICH") and open_mpi["version"].startswith("Open MPI")
for library in result["libraries"]:
    assert library["curve"] and not library["failures"] and "barrier_seconds" not in library
    exported = {part["part"]: part["exported"] for part in library["exports"]}
    assert exported["Groups"] == 12 and (exported["Atomics"] == 0) == (library is mpich)
CHECK
}

run_tests
