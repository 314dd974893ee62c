/* Runs a command without the system calls that matter here and that containers forbid by default.
 */
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REFUSE(call, cause)                                                                        \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (cause))

static struct sock_filter rules[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    REFUSE(bpf, EPERM),
    REFUSE(clone3, ENOSYS),
    REFUSE(get_mempolicy, EPERM),
    REFUSE(io_uring_setup, EPERM),
    REFUSE(kcmp, EPERM),
    REFUSE(mbind, EPERM),
    REFUSE(mount, EPERM),
    REFUSE(move_pages, EPERM),
    REFUSE(perf_event_open, EPERM),
    REFUSE(pidfd_getfd, EPERM),
    REFUSE(process_vm_readv, EPERM),
    REFUSE(process_vm_writev, EPERM),
    REFUSE(ptrace, EPERM),
    REFUSE(set_mempolicy, EPERM),
    REFUSE(setns, EPERM),
    REFUSE(unshare, EPERM),
    REFUSE(userfaultfd, EPERM),
    REFUSE(vmsplice, EPERM),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
};

int main(int count, char **arguments)
{
    if (count < 2)
        errx(2, "usage: confine COMMAND [ARGUMENT...]");
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        err(1, "cannot install the filter");
    execvp(arguments[1], arguments + 1);
    err(1, "cannot run %s", arguments[1]);
}
