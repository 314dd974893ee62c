#!/bin/bash
# Cross-builds for arm64, and runs the unit tests and some jobs under qemu-user.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"
# shellcheck source=debian.sh
source "$root/tests/systems/debian.sh"
require aarch64-linux-gnu-gcc qemu-aarch64 ninja

work=$build/systems/arm64
sysroot=$work/sysroot
libraries=(libc6-dev libhwloc-dev libjansson-dev libbpf-dev libcmocka-dev libcap-dev libpmix-dev
    libfabric-dev)

# apt gets a tree of its own, so the machine's architectures and package lists stay as they are.
make_sysroot() {
    local apt=$work/apt package link
    mkdir -p "$apt"/{etc/apt/{apt.conf.d,preferences.d},var/{lib/apt/lists,cache/apt/archives}}
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $release main" \
        >"$apt/etc/apt/sources.list"
    {
        apt-config dump Acquire::http Acquire::https
        echo "Dir \"$apt\"; Dir::State::status \"/dev/null\"; Acquire::Languages \"none\";"
        echo 'APT { Architecture "arm64"; Architectures { "arm64"; }; Sandbox::User "root"; };'
    } >"$apt/config"
    APT_CONFIG=$apt/config apt-get -qq update
    APT_CONFIG=$apt/config apt-get -qq install --download-only --no-install-recommends \
        "${libraries[@]}"
    for package in "$apt"/var/cache/apt/archives/*.deb; do
        dpkg-deb --extract "$package" "$sysroot"
    done
    find "$sysroot" -lname '/*' | while read -r link; do
        ln -sfnr "$sysroot$(readlink "$link")" "$link"
    done
    echo "${libraries[*]}" >"$work/unpacked"
}

mkdir -p "$work"
grep -qsxF "${libraries[*]}" "$work/unpacked" || make_sysroot
cmake -G Ninja -S "$root" -B "$work/build" --log-level=NOTICE -DSINEW_TESTS=ON -DSINEW_WERROR=ON \
    -DCMAKE_TOOLCHAIN_FILE="$root/packaging/arm64.cmake" -DCMAKE_SYSROOT="$sysroot" \
    -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-O1 \
    -DCMAKE_C_COMPILER_LAUNCHER="$(command -v ccache)"

mapfile -t units < <(cd "$root/tests" && find . -name '*_test.c' | sed -E 's/^..|_test.c$//g')
mapfile -t programs < <(basename -s .c "$root"/tests/programs/*.c)
mpi_jobs=(collectives datatypes reductions requests sends)
targets=("${units[@]/%/_test}" "${programs[@]/#/program_}")
for job in "${mpi_jobs[@]}"; do
    targets+=("mpi_${job}_job")
done
cmake --build "$work/build" -j "$(nproc)" --target sinew_command sinew_manual "${targets[@]//\//_}"

# Runs a command where arm64 programs can be executed. Since Linux 6.7 a user namespace has its own
# binfmt_misc; before that the mount fails.
emulate() {
    local magic='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
    local mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
    # shellcheck disable=SC2016 # The inner shell expands them.
    QEMU_LD_PREFIX=$sysroot unshare --map-root-user --mount sh -ec '
        mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        printf %s "$0" >/proc/sys/fs/binfmt_misc/register
        exec "$@"' ":arm64:M::$magic:$mask:$(command -v qemu-aarch64):" "$@"
}
emulate true || skip "it builds, but running needs binfmt_misc in a user namespace (Linux 6.7)"

test_the_pages_are_those_of_a_native_build() {
    diff -r "$build/share/man" "$work/build/share/man"
}

test_units() {
    emulate ctest --test-dir "$work/build" -j 2 --output-on-failure --no-tests=error \
        -R "^($(IFS='|' && echo "${units[*]}"))\$"
}

run_jobs() {
    local program
    for program in "${programs[@]/#/paths/}" "${mpi_jobs[@]/#/mpi/}"; do
        [[ $program != mpi/* ]] || program+=_job
        emulate timeout 120 "$work/build/bin/sinew" run -n 3 "$work/build/tests/$program" \
            >out 2>err || fail "$program failed"
    done
}

test_jobs_in_shared_memory() {
    run_jobs
}

test_jobs_over_udp() {
    SINEW_TRANSPORT=udp run_jobs
}

# Only the auditor, which makes its own system calls, can find that library.
test_the_wrapper_the_auditor_and_spawning() {
    MPICH_CC="aarch64-linux-gnu-gcc --sysroot=$sysroot" emulate "$work/build/bin/mpicc" \
        "$root/tests/cli/patient_job.c" -o job
    emulate timeout 60 "$work/build/bin/sinew" run ./job libmpich.so.12 <<<"" >out 2>err ||
        fail "the job failed"
    holds out spawned
}

run_tests
