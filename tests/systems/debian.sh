# shellcheck shell=bash
# What tests that download from Debian share. They source it after checks.sh.
PATH=$PATH:/usr/sbin:/sbin

# require COMMAND...
require() {
    local name
    for name; do
        command -v "$name" >/dev/null || skip "$name is missing; run scripts/packages systems"
    done
}

require apt-get
# shellcheck disable=SC2016,SC2034 # apt expands the fields, for the script that sources this.
read -r mirror release < <(apt-get indextargets --format '$(REPO_URI) $(CODENAME)' \
    'Created-By: Packages' 'Label: Debian' 'Component: main' | grep -v ' .*-') ||
    skip "apt knows no Debian mirror; run apt-get update"
