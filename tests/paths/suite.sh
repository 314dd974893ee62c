#!/bin/bash
# Runs OpenSHMEM programs on one path, and checks from their statistics that they took it.
#
#   suite.sh BUILD_DIR PATH RANKS LOSS_PERCENT PROGRAM...
#
#   shm        shared memory, under `sinew run`
#   thread     test hosts and the progress thread
#   reflex     test hosts and the reflex
#   loopback   UDP inside one test host, under `sinew run`
#   ofi        test hosts and libfabric, with any FI_PROVIDER
#   user       test hosts as an ordinary user, with no setting
set -euo pipefail
# shellcheck source=tests/paths/common.sh
. "$(dirname "$0")/common.sh"
path=$2 ranks=$3 loss=$4 programs=("${@:5}")

# From four ranks on, hosts have two each, so that shared memory and UDP mix.
case $path in
shm) hosts=1 neighbours=$((ranks - 1)) ;;
loopback) hosts=1 neighbours=0 ;;
ofi) hosts=$ranks neighbours=0 ;;
*) neighbours=$((ranks >= 4)) hosts=$((ranks / (neighbours + 1))) ;;
esac
if ((loss > 0)); then
    enter_hosts --hosts "$hosts" --loss "$loss" "$0" "$@"
elif [[ $path != shm ]]; then
    enter_hosts --hosts "$hosts" "$0" "$@"
fi
make_scratch

# The build tree may be closed to that user, so the job runs from copies.
become_ordinary_user() {
    local drop=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    cp -P "$build"/lib/libsinew.so* "${programs[@]}" "$scratch"
    chmod -R a+rX "$scratch"
    cd "$scratch"
    programs=("${programs[@]/*\//./}")
    # In the namespaces of an ordinary user there is no other user, and no privilege to lose.
    "${drop[@]}" true 2>/dev/null || drop=()
    launch+=("${drop[@]}" env LD_LIBRARY_PATH="$scratch")
}

launch=(testhosts hydra -ppn $((neighbours + 1))) reflex=off
case $path in
shm) launch=("$build/bin/sinew" run -n "$ranks") ;;
loopback)
    launch=(testhosts on 0 "$build/bin/sinew" run -n "$ranks") reflex='(on|off)'
    export SINEW_TRANSPORT=udp
    ;;
thread) export SINEW_REFLEX=off ;;
reflex)
    require_reflex "${launch[@]}"
    export SINEW_REFLEX=on
    reflex=on
    ;;
ofi)
    launch+=(-n "$ranks")
    export SINEW_TRANSPORT=ofi
    ;;
user) become_ordinary_user ;;
*) fail "$path is not a path" ;;
esac

strangers=$((ranks - 1 - neighbours))
expected="shm=$neighbours udp=$strangers"
((strangers == 0)) || expected+=" reflex=$reflex"
[[ $path != ofi ]] || expected="shm=0 ofi=$strangers provider=${FI_PROVIDER-}[^ ]*"
for program in "${programs[@]}"; do
    began=${EPOCHREALTIME//[.,]/}
    expect_success "${launch[@]}" "$program"
    expect_paths "$ranks" "$expected"
    cat "$log" >>"$scratch/all"
    echo "${program##*/}: $(((${EPOCHREALTIME//[.,]/} - began) / 1000)) ms"
done

((strangers > 0)) || exit 0
expect_counter frames_sent -gt 0 "$scratch/all"
((loss == 0)) || expect_counter frames_resent -gt 0 "$scratch/all"
for name in reflex_frames reflex_puts reflex_gets reflex_atomics; do
    [[ $reflex != on ]] || expect_counter $name -gt 0 "$scratch/all"
    [[ $reflex != off ]] || expect_counter $name -eq 0 "$scratch/all"
done
[[ $reflex != off ]] || expect_counter host_frames -gt 0 "$scratch/all"

if [[ $path == user ]]; then
    ! SINEW_REFLEX=on run_job "${launch[@]}" "${programs[0]}" ||
        fail "an ordinary user's job ran with SINEW_REFLEX=on"
    grep -qE '^sinew: .*(not permitted|not supported|built without)' "$log" ||
        fail "the refusal names no cause:"$'\n'"$(cat "$log")"
fi
