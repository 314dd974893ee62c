/* A tcx link ends with its last descriptor. A classic filter stays until it is removed, so two
 * descriptors give it a link's life:
 *
 * - The filter is only a stub, which jumps to the program through a program array. The kernel
 *   empties such an array when its last descriptor closes. That frees the program and its maps,
 *   and from then on the stub passes everything.
 * - A lease, an abstract Unix socket named for the filter's handle, is bound before the filter is
 *   added. Whoever can bind that name later knows that the job is gone. */
#include "reflex/attach.h"

#include "base/keeper.h"
#include "reflex/explain.h"
#include "reflex/filters.h"

#include <bpf/bpf.h>
#include <linux/pkt_cls.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* BPF_TCX_INGRESS, which headers before Linux 6.6 lack. */
#define ATTACH_TCX_INGRESS ((enum bpf_attach_type)46)

enum {
    /* After the small numbers that people choose. Before those that the kernel chooses, which it
     * counts down from the first filter at 0x8000 or beyond. */
    FIRST_PRIORITY = 0x534e,
    PRIORITIES = 8,
    MOST_FILTERS = 63, /* On one interface, as for tcx: every packet passes through all of them. */
};

static const char filter_name[] = "sinew";

static bool keep(struct attachment *attachment, int descriptor)
{
    if (descriptor >= 0)
        attachment->descriptors[attachment->descriptor_count++] = descriptor;
    return descriptor >= 0;
}

static bool bind_token(const struct attachment *attachment, int program, struct error *error)
{
    return attachment->token < 0 || bpf_prog_bind_map(program, attachment->token, NULL) == 0 ||
           explain(error, "counting the reflex for its user");
}

static bool explain_interface(struct error *error, unsigned interface, const char *means)
{
    int cause = errno;
    char name[IF_NAMESIZE] = "?";
    if_indextoname(interface, name);
    if (cause == ERANGE)
        return error_set(error, "%s already has the %d programs that it can take", name,
                         MOST_FILTERS);
    struct error action;
    error_set(&action, "attaching to %s by %s", name, means);
    errno = cause;
    return explain(error, action.text);
}

static int take_lease(uint32_t handle)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length =
        snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "sinew-filter-%x", handle);
    socklen_t bytes = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    int lease = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (lease < 0 || bind(lease, (struct sockaddr *)&address, bytes) == 0)
        return lease;
    close(lease);
    return -1;
}

/* Holding the lease meanwhile keeps a new job from taking the handle. */
static bool remove_if_ended(struct filter filter)
{
    int lease = take_lease(filter.handle);
    if (lease < 0)
        return true;
    bool permitted = filters_remove(filter) || errno != EPERM;
    close(lease);
    return permitted;
}

bool attach_sweep(void)
{
    struct if_nameindex *interfaces = if_nameindex();
    bool permitted = true;
    for (struct if_nameindex *each = interfaces; permitted && each && each->if_index; each++) {
        struct filter found[MOST_FILTERS];
        int count = filters_find(each->if_index, filter_name, found, MOST_FILTERS);
        for (int i = 0; permitted && i < count; i++)
            permitted = remove_if_ended(found[i]);
    }
    if (interfaces)
        if_freenameindex(interfaces);
    return permitted;
}

/* Frozen, so that its holder cannot put another program there. */
static int make_jump_table(struct attachment *attachment, int program)
{
    const uint32_t first = 0;
    int table = bpf_map_create(BPF_MAP_TYPE_PROG_ARRAY, "sinew_jump", sizeof first, sizeof program,
                               1, NULL);
    return keep(attachment, table) && bpf_map_update_elem(table, &first, &program, BPF_ANY) == 0 &&
                   bpf_map_freeze(table) == 0
               ? table
               : -1;
}

/* bpf_tail_call(skb, table, 0); return TC_ACT_UNSPEC; */
static int load_stub(int table)
{
    const uint8_t load_wide = BPF_LD | BPF_DW;
    const uint8_t move = BPF_ALU64 | BPF_MOV;
    const struct bpf_insn code[] = {
        {.code = load_wide, .dst_reg = BPF_REG_2, .src_reg = BPF_PSEUDO_MAP_FD, .imm = table},
        {0},
        {.code = move, .dst_reg = BPF_REG_3, .imm = 0},
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_tail_call},
        {.code = move, .dst_reg = BPF_REG_0, .imm = TC_ACT_UNSPEC},
        {.code = BPF_JMP | BPF_EXIT},
    };
    return bpf_prog_load(BPF_PROG_TYPE_SCHED_CLS, "sinew_stub", "Dual MIT/GPL", code,
                         COUNT_OF(code), NULL);
}

/* The kernel refuses a priority that filters of another kind or protocol have. */
static bool add_filter(struct filter filter, int stub)
{
    struct filter others[MOST_FILTERS];
    if (filters_find(filter.interface, filter_name, others, MOST_FILTERS) == MOST_FILTERS) {
        errno = ERANGE;
        return false;
    }
    if (!filters_prepare(filter.interface))
        return false;
    for (int i = 0; i < PRIORITIES; i++) {
        filter.priority = (uint16_t)(FIRST_PRIORITY + i);
        if (filters_add(filter, stub, filter_name))
            return true;
        if (errno != EINVAL)
            break;
    }
    return false;
}

/* The handle is random, so that nobody can take its lease first. The lease is the last descriptor.
 */
static bool attach_by_filters(struct attachment *attachment, int program,
                              const unsigned *interfaces, unsigned count, struct error *error)
{
    attach_sweep();
    uint32_t handle;
    if (getrandom(&handle, sizeof handle, 0) != sizeof handle)
        return explain(error, "naming the reflex's filter");
    handle |= 1; /* 0 would have the kernel choose. */
    int table = make_jump_table(attachment, program);
    int stub = table >= 0 && keep(attachment, take_lease(handle)) ? load_stub(table) : -1;
    if (stub < 0)
        return explain(error, "making the reflex's filter");
    bool attached = bind_token(attachment, stub, error);
    for (unsigned i = 0; attached && i < count; i++)
        attached = add_filter((struct filter){interfaces[i], handle, 0}, stub) ||
                   explain_interface(error, interfaces[i], "tc");
    close(stub);
    return attached;
}

static bool attach_somehow(struct attachment *attachment, int program, const unsigned *interfaces,
                           unsigned count, struct error *error)
{
    for (unsigned i = 0; i < count; i++) {
        if (keep(attachment,
                 bpf_link_create(program, (int)interfaces[i], ATTACH_TCX_INGRESS, NULL)))
            continue;
        if (i == 0 && errno == EINVAL)
            return attach_by_filters(attachment, program, interfaces, count, error);
        return explain_interface(error, interfaces[i], "tcx");
    }
    return true;
}

bool attach_program(struct attachment *attachment, int program, const unsigned *interfaces,
                    unsigned interface_count, struct error *error)
{
    attachment->descriptor_count = 0;
    if (interface_count > REFLEX_MAX_INTERFACES)
        return error_set(error, "the reflex serves at most %d interfaces", REFLEX_MAX_INTERFACES);
    if (bind_token(attachment, program, error) &&
        attach_somehow(attachment, program, interfaces, interface_count, error))
        return true;
    attach_release(attachment->descriptors, attachment->descriptor_count);
    attachment->descriptor_count = 0;
    return false;
}

bool attach_release(const int *descriptors, int descriptor_count)
{
    struct stat last;
    bool has_lease = descriptor_count > 0 && fstat(descriptors[descriptor_count - 1], &last) == 0 &&
                     S_ISSOCK(last.st_mode);
    int keeper =
        has_lease || descriptor_count == 0 ? -1 : keeper_hold(descriptors, descriptor_count);
    for (int i = 0; i < descriptor_count; i++)
        close(descriptors[i]);
    if (keeper >= 0)
        close(keeper);
    return !has_lease || attach_sweep();
}
