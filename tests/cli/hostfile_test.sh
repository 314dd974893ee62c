#!/bin/bash
# Which host each rank gets, as --dry-run tells it.
# Labels: sanitize
# shellcheck disable=SC2016 # The names are meant to look like a shell's syntax.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

# places HOSTS ARGUMENT...
places() {
    local expected=$1
    shift
    expect 0 mpiexec --dry-run "$@"
    equal "$(<out)" "$(tr ' ' '\n' <<<"$expected" | awk '{ print NR - 1, $0 }')"
}

# refuses TEXT ARGUMENT...
refuses() {
    expect 2 mpiexec --dry-run "${@:2}" true
    holds err "$1"
    equal "$(<out)" ""
}

test_ranks_fill_the_slots_and_start_over() {
    places "a b" -H a,b true
    places "a a b" --host a:2,b true
    places "a a b a a" -hosts a:2,b -n 5 true
    places "a a b" -H a,b -H A true
    places "a" -H a:2,b -np 1 true
    places "$(hostname) $(hostname)" -c 2 true
}

test_each_way_to_give_ranks_per_host() {
    for flags in "-ppn 2" "-N 2" "--npernode 2" "-npernode 2" "-perhost 2" "--map-by ppr:2:node"; do
        read -ra words <<<"$flags"
        places "a a b b" -H a:7,b "${words[@]}" true
    done
    places "a b" -H a:2,b:2 -pernode true
    places "a b a b a" -H a:3,b:2 --map-by node true
    places "a b a b" -H a:2,b:2 -bynode true
    HWLOC_SYNTHETIC="package:2 core:2 pu:1" places "a a b b" -H a,b --map-by ppr:1:socket true
}

test_every_dialect_and_habit_places_ranks_alike() {
    while read -r text; do
        printf '%b' "$text" >hosts
        places "a a b c c" -f hosts true
    done <<'CASES'
a:2\nb\nc:2\n
a slots=2\nb slots=1\nc max_slots=2
a\na\nb\nc\nc\n
a\nb\nc\nA\nc\n
a cpu=2\nb\nc cpu=2 user=ann\n
\xef\xbb\xbfa\tSLOTS=2\r\n\r\n  b  # caf\xe9\r\n#x\r\nann@c Slots = 2 max-slots=9 \r\n
a : 2\rhead slots=0\rb\rc:1\rc:01
CASES
    for flag in -hostfile --hostfile -machinefile --machinefile; do
        places "a a b c c" $flag hosts true
    done
    places "a b" -f <(printf 'a\nb\n') true
}

test_max_slots_are_kept() {
    printf 'a slots=1 max_slots=1\nb slots=1 max_slots=3\n' >hosts
    places "a b b b" -f hosts -n 4 true
    refuses "allow only 4 ranks" -f hosts -n 5
}

test_named_hosts_choose_among_those_of_a_file() {
    printf 'a:2\nb:3\nc:2\n' >hosts
    places "c c b" -f hosts -H c,b:1 true
    refuses "-H names d, which the hostfile does not" -f hosts -H d
}

test_programs_share_the_hosts_or_have_their_own() {
    places "a a b" -H a:2,b:2 -n 1 x : -n 2 y
    places "a b" -H a:1,b:3 x : y
    places "a b c c" -H a,b -n 2 x : -H c:2 y
    places "a a b" -H a:2 x : -H b y
    places "$(hostname) b" x : -host b y
    places "a a" -H a x : y
    printf 'a:2\nb\nc:2\n' >hosts
    places "c a a" -f hosts -n 1 -host c x : -n 2 y
    places "a c c" -f hosts -n 1 x : -host c y
    places "b a a b c c" -H b x : -f hosts y
}

test_a_rankfile_places_each_rank() {
    printf '# Three\r\nrank 1=b slot=1:0-2\r\n\r\nRANK 0 = +n1\tslot=*\r\nrank 2=b\r\n' >ranks
    places "d b b" -H c,d --rankfile ranks true
    places "d b" -H c,d -n 2 --map-by rankfile:file=ranks true
    refuses "no line for rank 3" -H c,d -n 4 -rf ranks
    refuses "names +n1, but the job's hosts end at +n0" -rf ranks
    while IFS='|' read -r text cause; do
        printf 'rank 0=a\n%s\n' "$text" >ranks
        refuses "ranks:2: $cause" -rf ranks
    done <<'CASES'
rank 0=b|rank 0 has a line already
rank 65536=b|a line is rank N=HOST
rank 1|a line is rank N=HOST
rank 1=b slot=|a line is rank N=HOST
rank 1=b slot=one|slot takes cores
rank 1=-b|"-b" is not a host name
CASES
}

test_a_batch_system_gives_the_hosts() {
    printf 'a\na\nb\n' >nodes
    PBS_NODEFILE=nodes places "a a b" true
    PBS_NODEFILE=nodes places "c" -H c true
    printf 'a.example 2 all.q@a.example UNDEFINED\nb 1 all.q@b 0,1\n' >grid
    PE_HOSTFILE=grid places "a.example a.example b" true
    echo "$(hostname -s).example" >nodes
    PBS_NODEFILE=nodes expect 0 env PATH="$build/bin" mpiexec /bin/true
    export SLURM_JOB_ID=1 SLURM_JOB_NODELIST='n[09-10,7],r[1-2]x[3],gpu'
    SLURM_TASKS_PER_NODE='2(x2),1(x3),2' places "n09 n09 n10 n10 n7 r1x3 r2x3 gpu gpu" true
    SLURM_TASKS_PER_NODE=3 SLURM_JOB_CPUS_PER_NODE='2(x6)' places "n09 n09 n10" -n 3 true
    SLURM_JOB_NODELIST='n[1-' refuses 'SLURM_JOB_NODELIST is "n[1-": a range is malformed'
    SLURM_JOB_NODELIST='n[0-999999999]' refuses "more hosts than the limit of 65536"
}

test_a_bad_line_is_named_by_file_and_number() {
    while IFS='|' read -r text cause; do
        printf 'a\r\n\n%b\nb\n' "$text" >hosts
        refuses "sinew: hosts:3: $cause" -f hosts
    done <<'CASES'
b:many|"many" is not a number of slots
b:|"" is not a number of slots
b slots=-1|"-1" is not a number of slots
b slots=65537|"65537" is not a number of slots from 0 to 65536
b:2 slots=2|the number of slots is given twice
b slots=3 max_slots=2|3 slots are more than max_slots=2
b slot=2|"slot" is not slots=N
b c|"c" is not slots=N
b,c|"b,c" is not a host name
b\033[2J|"b?[2J" is not a host name
fd77::1|a host has one colon
b\0|this is not plain text
CASES
    printf 'ann@a\nbob@a\n' >hosts
    refuses "hosts:2: a already has the user ann" -f hosts
}

test_a_name_can_be_neither_an_option_nor_a_command() {
    for name in -oProxyCommand=true 'a;true' '$(true)' '`true`' "a'" 'a|b' -Fx@a a@-Fx; do
        refuses " name, which has" -H "$name"
        echo "$name" >hosts
        refuses "hosts:1: " -f hosts
    done
    echo 'a user=-Fx' >hosts
    refuses '"-Fx" is not a user name' -f hosts
}

test_a_file_that_is_no_hostfile_is_refused() {
    refuses "cannot read the hostfile absent: No such file" -f absent
    refuses "cannot read the hostfile .: Is a directory" -f .
    echo '# none' >hosts
    refuses "the hostfile hosts names no host" -f hosts
    refuses "no host is named" -H ,
    refuses "larger than the limit of 16 MiB" -f /dev/zero
}

test_the_limits_are_as_stated() {
    seq -f 'n%.0f' 65536 >hosts
    expect 0 mpiexec --dry-run -f hosts true
    equal "$(tail -n 1 out)" "65535 n65536"
    refuses "more ranks than the limit of 65536" -f hosts -ppn 4096
    echo more >>hosts
    refuses "hosts:65537: there are more hosts than the limit of 65536" -f hosts
    refuses "b gets more ranks than the limit of 4096 for one host" -H a,b:4097
}

run_tests
