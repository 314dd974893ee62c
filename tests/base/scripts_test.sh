#!/bin/bash
# The scripts behind `make test`: installing packages, and counting results.
# shellcheck source=../checks.sh
source "$(dirname "$0")/../checks.sh"

# fake NAME BODY
fake() {
    printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
    chmod +x "bin/$1"
}

# machine USER_ID: one that has only a compiler and CMake, and a package manager that just talks.
machine() {
    mkdir bin
    ln -s "$(command -v env)" "$(command -v grep)" bin
    for tool in cc cmake pkg-config python3 apt-cache; do
        fake $tool true
    done
    fake id "echo $1"
    fake apt-get 'echo "apt-get $*"'
    packages=(env PATH="$PWD/bin" "$root/scripts/packages")
}

test_root_announces_what_it_installs() {
    machine 0
    expect 0 "${packages[@]}" demo
    [[ $(head -n 1 out) == "Installing with apt-get: clang "* ]] || fail "no announcement"
    holds out "install -y --no-install-recommends clang "
    lacks out cmake
}

test_an_ordinary_user_gets_a_list() {
    machine 1000
    expect 0 "${packages[@]}" demo
    holds err "apt-get install clang "
    holds err "Going on without them"
    lacks out apt-get
    rm bin/cmake
    expect 1 "${packages[@]}" demo
    holds err "apt-get install cmake clang "
}

test_results_are_totalled_and_skips_explained() {
    cat >CTestTestfile.cmake <<'TESTS'
add_test(a/good true)
add_test(a/bad false)
add_test(a/absent sh -c "echo noise; echo no such kernel; exit 77")
set_tests_properties(a/absent PROPERTIES SKIP_RETURN_CODE 77)
TESTS
    expect 1 "$root/scripts/test" .
    equal "$(tail -n 2 out)" $'Skipped a/absent: no such kernel\n1 passed, 1 failed, 1 skipped'
    expect 0 "$root/scripts/test" . -R good
    equal "$(tail -n 1 out)" "1 passed, 0 failed"
    expect 1 "$root/scripts/test" . -R nothing
}

run_tests
