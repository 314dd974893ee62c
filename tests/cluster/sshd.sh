# shellcheck shell=bash
# A real sshd on each test host, for a script that has sourced checks.sh:
#
#   source "$root/tests/cluster/sshd.sh"
#   sshd_start "$@"
#   testhosts on 0 sinew run -H host0,host1 PROGRAM
#
# sshd_start runs the script anew inside a set of $sshd_hosts hosts, unless it is in one already.
# Then `ssh` logs in from any host to any other. The keys, the configuration of both sides and the
# logs are in $sshd, and all of it ends with the set. A test may append to $sshd/ssh_config.
: "${root:?source checks.sh first}" "${sshd_hosts:=2}"
PATH=$PATH:/usr/sbin

sshd_require() {
    local program
    for program in sshd ssh ssh-keygen; do
        command -v $program >/dev/null ||
            skip "$program is not installed; \`scripts/packages cluster\` installs it"
    done
    if ((EUID != 0)) || [[ $(</proc/self/setgroups) != allow ]]; then
        skip "sshd needs root, to separate its privileges"
    fi
}

# Logins get a home of their own, so that they run none of the user's start-up files.
sshd_configure() {
    ssh-keygen -q -t ed25519 -N '' -f "$sshd/host_key"
    ssh-keygen -q -t ed25519 -N '' -f "$sshd/user_key"
    echo "* $(<"$sshd/host_key.pub")" >"$sshd/known_hosts"
    mkdir "$sshd/home" "$sshd/bin"
    cat >"$sshd/sshd_config" <<END
HostKey $sshd/host_key
AuthorizedKeysFile $sshd/user_key.pub
StrictModes no
PermitRootLogin yes
PermitUserRC no
UsePAM no
PidFile none
MaxStartups 100
SetEnv HOME=$sshd/home TMPDIR=$TMPDIR
END
    cat >"$sshd/ssh_config" <<END
Host *
UserKnownHostsFile $sshd/known_hosts
GlobalKnownHostsFile /dev/null
UpdateHostKeys no
IdentityAgent none
IdentitiesOnly yes
KexAlgorithms ecdh-sha2-nistp256
Match !originalhost stranger
IdentityFile $sshd/user_key
Host stranger
HostName host1
IdentityFile $sshd/host_key
END
    printf '#!/bin/sh\nexec %s -F %s "$@"\n' "$(command -v ssh)" "$sshd/ssh_config" >"$sshd/bin/ssh"
    chmod +x "$sshd/bin/ssh"
    PATH=$sshd/bin:$PATH
}

sshd_listens() {
    [[ $(testhosts on "$1" ss -Hltn 'sport = 22') ]]
}

# sshd_start ARGUMENT...: those of the script. The name `stranger` is host1, with a key that is
# refused.
sshd_start() {
    local host
    sshd_require
    [[ -n ${TESTHOSTS-} ]] || exec "$root/scripts/testhosts" --hosts "$sshd_hosts" "$0" "$@"
    sshd=$(mktemp -d)
    sshd_configure
    mkdir -p /run/sshd # The set has a /run of its own.
    for ((host = 0; host < TESTHOSTS; host++)); do
        testhosts on $host "$(command -v sshd)" -f "$sshd/sshd_config" -E "$sshd/host$host.log"
    done
    for ((host = 0; host < TESTHOSTS; host++)); do
        eventually sshd_listens $host
    done
}
