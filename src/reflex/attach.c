/* Attaches a program by tcx links. */
#include "reflex/attach.h"

#include "reflex/explain.h"

#include <bpf/bpf.h>
#include <net/if.h>
#include <unistd.h>

/* BPF_TCX_INGRESS, which headers before Linux 6.6 lack. */
#define ATTACH_TCX_INGRESS ((enum bpf_attach_type)46)

static bool add_link(struct attachment *attachment, int program, unsigned interface,
                     struct error *error)
{
    int link = bpf_link_create(program, (int)interface, ATTACH_TCX_INGRESS, NULL);
    if (link >= 0) {
        attachment->descriptors[attachment->descriptor_count++] = link;
        return true;
    }
    int cause = errno;
    char name[IF_NAMESIZE] = "?";
    if_indextoname(interface, name);
    struct error action;
    error_set(&action, "attaching to %s by tcx (Linux 6.6)", name);
    errno = cause == EINVAL ? ENOSYS : cause;
    return explain(error, action.text);
}

bool attach_program(struct attachment *attachment, int program, const unsigned *interfaces,
                    unsigned interface_count, struct error *error)
{
    attachment->descriptor_count = 0;
    if (interface_count > REFLEX_MAX_INTERFACES)
        return error_set(error, "the reflex serves at most %d interfaces", REFLEX_MAX_INTERFACES);
    bool attached = true;
    for (unsigned i = 0; attached && i < interface_count; i++)
        attached = add_link(attachment, program, interfaces[i], error);
    while (!attached && attachment->descriptor_count > 0)
        close(attachment->descriptors[--attachment->descriptor_count]);
    return attached;
}
