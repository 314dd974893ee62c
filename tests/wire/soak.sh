#!/bin/bash
# Runs the simulator on fresh seeds until the time is up or one fails.
# Usage: tests/wire/soak.sh BUILD_DIR [SECONDS]
set -euo pipefail
usage="Usage: tests/wire/soak.sh BUILD_DIR [SECONDS]"
simulator=${1:?$usage}/tests/simulator
seconds=${2:-600}
[[ $seconds =~ ^[1-9][0-9]*$ ]] || { echo "$usage" >&2 && exit 2; }

batch=20
first=$((SRANDOM + 1000000))
seed=$first
echo "Simulating for $seconds s from seed $first"
while ((SECONDS < seconds)); do
    # A batch takes seconds. One that takes this long is in a loop in which no time passes.
    for scenario in random relays; do
        timeout --foreground 600 "$simulator" $scenario --seed "$seed" --count "$batch" >/dev/null
    done
    seed=$((seed + batch))
done
echo "$((2 * (seed - first))) passed, 0 failed"
