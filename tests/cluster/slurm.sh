# shellcheck shell=bash
# A real Slurm cluster on test hosts, for a script that has sourced checks.sh:
#
#   source "$root/tests/cluster/slurm.sh"
#   slurm_start "$@"
#   testhosts on 0 srun --mpi=pmi2 -N 2 PROGRAM
#   testhosts on 0 salloc -N 2 -n 4 COMMAND
#
# slurm_start runs the script anew inside a set of $slurm_hosts hosts, unless it is in one already.
# Each host is a node with $slurm_cpus CPUs, whatever it really has, and host0 is also the
# controller. Slurm's commands work on any host, but not beside them. The configuration, key, state
# and logs are in $slurm, and all of it ends with the set.
: "${root:?source checks.sh first}" "${slurm_hosts:=2}" "${slurm_cpus:=4}"
PATH=$PATH:/usr/sbin

slurm_require() {
    local program
    for program in munged slurmctld slurmd srun; do
        command -v $program >/dev/null ||
            skip "$program is not installed; \`scripts/packages cluster\` installs it"
    done
    if ((EUID != 0)) || [[ $(</proc/self/setgroups) != allow ]]; then
        skip "slurmd needs root, to set the groups of its tasks"
    fi
}

# Nothing here uses control groups, which would be the machine's own. slurmd loads a plugin for them
# all the same, and that for version 2 would call systemd.
slurm_configure() {
    echo CgroupPlugin=cgroup/v1 >"$slurm/cgroup.conf"
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=host0
SlurmUser=root
AuthInfo=socket=$slurm/munge.socket
StateSaveLocation=$slurm/state
SlurmctldPidFile=$slurm/slurmctld.pid
SlurmdSpoolDir=$slurm/%n
SlurmdPidFile=$slurm/%n.pid
SlurmdLogFile=$slurm/%n.log
TmpFS=$slurm/%n
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerType=sched/builtin
SchedulerParameters=sched_min_interval=0,batch_sched_delay=0
SlurmdParameters=config_overrides
MessageTimeout=30
ReturnToService=2
NodeName=host[0-$((TESTHOSTS - 1))] CPUs=$slurm_cpus
PartitionName=all Nodes=ALL Default=YES OverSubscribe=FORCE
END
}

slurm_controller_listens() {
    [[ $(testhosts on 0 ss -Hltn 'sport = 6817') ]]
}

slurm_is_idle() {
    [[ $(testhosts on 0 sinfo --noheader --format '%T %D') == "idle $TESTHOSTS" ]]
}

# slurm_start ARGUMENT...: those of the script.
slurm_start() {
    local host
    slurm_require
    [[ -n ${TESTHOSTS-} ]] || exec "$root/scripts/testhosts" --hosts "$slurm_hosts" "$0" "$@"
    # The tests may themselves be running in a job.
    unset "${!SLURM_@}" "${!SRUN_@}" "${!SALLOC_@}" "${!SBATCH_@}" "${!PMI_@}" "${!PMIX_@}"
    slurm=$(mktemp -d)
    chmod 755 "$slurm"
    export SLURM_CONF=$slurm/slurm.conf
    slurm_configure

    (umask 077 && head -c 128 /dev/urandom >"$slurm/munge.key")
    testhosts on 0 munged --force --socket "$slurm/munge.socket" --key-file "$slurm/munge.key" \
        --pid-file "$slurm/munge.pid" --seed-file "$slurm/munge.seed" --log-file "$slurm/munge.log"
    # A subshell keeps the daemons out of the script's `wait`.
    (testhosts on 0 slurmctld -D -c &>"$slurm/slurmctld.log" </dev/null &)
    eventually slurm_controller_listens
    for ((host = 0; host < TESTHOSTS; host++)); do
        (testhosts on $host slurmd -D -N host$host &>"$slurm/host$host.out" </dev/null &)
    done
    eventually slurm_is_idle
}
