#!/bin/bash
# The Debian package works on a clean root, alone and beside MPICH and Open MPI.
# shellcheck disable=SC2016 # Scripts in single quotes are for other shells.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"
# shellcheck source=debian.sh
source "$root/tests/systems/debian.sh"
require debootstrap dpkg-shlibdeps
((EUID == 0)) || skip "debootstrap needs root"

work=$build/systems/deb
mkdir -p "$work/archives"
if [[ ! -e $work/base ]]; then
    rm -rf "$work/partial"
    unshare --mount debootstrap --variant=minbase "$release" "$work/partial" "$mirror" >/dev/null
    apt-config dump Acquire::http Acquire::https >"$work/partial/etc/apt/apt.conf.d/50outside"
    mv "$work/partial" "$work/base"
fi
"$root/packaging/deb" "$build"
version=$(sinew version)
package=$build/sinew_${version#* }_$(dpkg --print-architecture).deb

# Runs a script as the root of ./system, with namespaces of its own for mounts and processes.
inside() {
    unshare --mount --pid --fork --kill-child sh -ec '
        mount -t proc proc system/proc
        mount --bind -o ro /sys system/sys
        mount --bind "$0" system/var/cache/apt/archives
        chroot system env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive bash -ec "$1"
        ' "$work/archives" "cd /tmp; $1" >out 2>err || fail "this failed in the root: $1"
}

as_user() {
    inside "setpriv --reuid 65534 --regid 65534 --clear-groups timeout 60 bash -ec ${1@Q}"
}

apt_get() {
    inside "apt-get -qy --no-install-recommends -o Dpkg::Use-Pty=0 $*"
}

make_system() {
    cp -a "$work/base" system
    cp /etc/resolv.conf /etc/hosts system/etc
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin system/usr/sbin/policy-rc.d # No services.
    cp "$package" system/tmp/sinew.deb
    tar -C "$root" -c tests/cli/{parent,which_mpi.c} examples | tar -C system/tmp -x
    apt_get update
}

list_traces() {
    find system -iname '*sinew*' -o -lname '*sinew*' -o -name 'mpi*' -path 'system/etc/*' |
        grep -v '^system/tmp/'
}

# Leaves the package installed, and its helper enabled.
check_the_helper_through_upgrades() {
    local enabled=system/usr/local/libexec/sinew-reflex
    dpkg-deb --raw-extract "$package" older
    sed -i "s/\(sinew's helper\x00\)./\1X/" older/usr/lib/sinew/libexec/sinew/sinew-reflex
    dpkg-deb -Znone --build older system/tmp/older.deb >/dev/null
    cp -a older/usr/lib/sinew system/tmp/other-tree
    inside 'dpkg -i older.deb; dpkg -i sinew.deb'
    [[ ! -e $enabled ]] || fail "an upgrade enabled the helper unasked"

    inside 'other-tree/bin/sinew reflex enable --programs 3'
    cp $enabled foreign
    inside 'dpkg -i sinew.deb; dpkg -r sinew'
    holds out "is of another version"
    cmp foreign $enabled

    inside 'dpkg -i older.deb; sinew reflex enable; dpkg -i sinew.deb >upgraded'
    holds system/tmp/upgraded "Each may attach 3 programs"
    as_user 'sinew reflex status'
    holds out "available through the helper"
}

test_alone_it_builds_and_runs_jobs_and_leaves_no_trace() {
    make_system
    apt_get install ./sinew.deb
    as_user 'mpicc tests/cli/which_mpi.c -o mpi
        sinew run -n 2 ./mpi; SINEW_TRANSPORT=udp mpiexec -n 2 ./mpi'
    equal "$(xargs <out)" "Sinew 2 Sinew 2 Sinew 2 Sinew 2"
    as_user 'oshcc.sinew examples/random_updates.c -o shmem; oshrun.sinew -n 2 ./shmem'
    as_user 'PATH=/usr/lib/sinew/bin:$PATH
        oshcc examples/random_updates.c -o shmem; sinew run -n 3 ./shmem'
    inside 'find /usr/lib/sinew -type f -name "*.so*" -exec ldd {} +; find /usr /etc -xtype l'
    lacks out "not found"
    lacks out "/man1/"

    apt_get install pkgconf cmake make
    as_user 'cc tests/cli/which_mpi.c -o mpi $(pkg-config --cflags --libs sinew); ./mpi'
    holds out "Sinew 1"
    as_user 'cmake -S tests/cli/parent -B parent; cd parent; make all test'
    holds out "0 tests failed out of 3"

    check_the_helper_through_upgrades
    apt_get remove sinew
    equal "$(list_traces)" ""
}

test_beside_other_libraries_it_is_the_default_only_when_chosen() {
    local show='update-alternatives --get-selections | grep mpi
        realpath -e /usr/bin/{mpicc,mpiexec,oshcc}'
    make_system
    apt_get install mpich openmpi-bin
    inside "$show"
    mv out before
    apt_get install ./sinew.deb
    inside "$show"
    diff before out
    as_user 'mpicc.sinew tests/cli/which_mpi.c -o mpi
        mpiexec.hydra -launcher fork -hosts 127.0.0.1 -n 2 ./mpi'
    equal "$(xargs <out)" "Sinew 2 Sinew 2"

    inside 'update-alternatives --set mpi /usr/bin/mpicc.sinew; dpkg -i sinew.deb; mpicxx -show'
    holds out "c++ -I/usr/lib/sinew/include"
    apt_get remove sinew
    inside "$show"
    diff before out
}

run_tests
