/* Raises and drops capabilities, and finds out what withheld them. */
#include "reflex/helper/capabilities.h"

#include "reflex/access.h"
#include "reflex/explain.h"
#include "reflex/loader.h"

#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

bool capabilities_set(uint64_t effective, uint64_t kept)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {
        {(uint32_t)effective, (uint32_t)kept, 0},
        {(uint32_t)(effective >> 32), (uint32_t)(kept >> 32), 0},
    };
    return syscall(SYS_capset, &header, sets) == 0;
}

static enum helper_verdict refuse(enum helper_verdict verdict, const char *cause,
                                  struct error *error)
{
    error_set(error, "the reflex's helper is not permitted its capabilities: %s", cause);
    return verdict;
}

static enum helper_verdict explain_lack(struct error *error)
{
    static const char self[] = "/proc/self/exe";
    struct statvfs mount;
    if (getxattr(self, CAPABILITIES_ATTRIBUTE, NULL, 0) < 0)
        return refuse(
            HELPER_NOT_ENABLED,
            "its file has none; an administrator's `" REFLEX_ENABLE_COMMAND "` cures that", error);
    if (statvfs(self, &mount) == 0 && mount.f_flag & ST_NOSUID)
        return refuse(HELPER_REFUSES, "its file system is mounted nosuid", error);
    if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return refuse(HELPER_REFUSES, "the job runs with no_new_privs", error);
    return refuse(HELPER_REFUSES, "the job is traced, or its bounding set lacks one of them",
                  error);
}

enum helper_verdict capabilities_take(struct error *error)
{
    if (!capabilities_set(CAPABILITIES_TO_LOAD, CAPABILITIES_OF_HELPER))
        return explain_lack(error);
    if (loader_is_permitted())
        return HELPER_GRANTS;
    if (errno == EPERM)
        return refuse(HELPER_REFUSES, "the job is in a user namespace, or a filter forbids bpf",
                      error);
    explain(error, "loading a BPF program");
    return HELPER_REFUSES;
}
