#!/bin/bash
# The standard's SHMEM_ variables, and their deprecated SMA_ forms.
source "$(dirname "$0")/common.sh"

compile allocates
expect 0 2 allocates
expect_lines 0 .

while read -r size bytes; do
    SHMEM_SYMMETRIC_SIZE=$size expect 0 2 allocates "$bytes" </dev/null
    SHMEM_SYMMETRIC_SIZE=$size expect 3 2 allocates $((bytes + 4 * 1024 * 1024)) </dev/null
done <<'SIZES'
1000 1000
20kk 20480
.5m 524288
3.1M 3250586
1e7 10000000
0.0625GiB 67108864
0.00001t 10995117
SIZES

for size in lots -1m 5x nan 1e30 17t; do
    SHMEM_SYMMETRIC_SIZE=$size expect 1 2 allocates
    grep -qF "shmem_init: SHMEM_SYMMETRIC_SIZE is \"$size\"" "$output" || fail "$size is not refused"
done

SMA_SYMMETRIC_SIZE=1m expect 3 2 allocates 8000000
SMA_SYMMETRIC_SIZE=bad SHMEM_SYMMETRIC_SIZE=8m expect 0 2 allocates 8000000

# Only PE 0 is given the variable.
cat >"$scratch/lopsided" <<'SCRIPT'
#!/bin/sh
[ "$PMI_RANK" != 0 ] || export SHMEM_SYMMETRIC_SIZE=1m
exec "$(dirname "$0")/allocates" "$@"
SCRIPT
chmod +x "$scratch/lopsided"
for transport in auto "${NETWORK_PATH:-udp}"; do
    SINEW_TRANSPORT=$transport expect 3 2 lopsided 8000000
    SINEW_TRANSPORT=$transport SHMEM_SYMMETRIC_SIZE=8m expect 0 2 lopsided 8000000
done

for prefix in SHMEM SMA; do
    (
        export "${prefix}_VERSION="
        expect 0 2 allocates
        expect_lines 1 '^Sinew [0-9.]+, OpenSHMEM 1\.6$'
    )
done
SHMEM_INFO=1 expect 0 2 allocates
expect_lines 4 '^  SHMEM_(VERSION|INFO|DEBUG|SYMMETRIC_SIZE) '
SHMEM_DEBUG=1 SHMEM_SYMMETRIC_SIZE=1m expect 3 2 allocates 8000000
expect_lines 2 'PE [01] of 2 shares memory'
expect_lines 1 'shmem_malloc: no room for 8000000 bytes'
