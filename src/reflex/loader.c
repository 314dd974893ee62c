/* Loads the built-in program with libbpf, for the sockets and interfaces of a plan. */
#include "reflex/loader.h"

#include "base/passing.h"
#include "reflex/attach.h"
#include "reflex/explain.h"
#include "reflex/ipsec.h"
#include "reflex/proof.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        "reflex_object: .incbin \"" REFLEX_OBJECT_PATH "\"\n"
        "reflex_object_end:\n"
        ".popsection");
extern INTERNAL const char reflex_object[], reflex_object_end[];

/* Bounds on what the kernel spends. */
enum {
    PROGRAM_BYTES = 1 << 20,  /* The code, twice; its types; and the small maps. */
    SCRATCH_BYTES = 32 << 10, /* On each CPU; no element of such a map can be larger. */
    SOCKET_BYTES = 1 << 10,   /* For the storage that tags one. */
};

static const char *const shared_maps[REFLEX_FIRST_LINK] = {
    [REFLEX_RANKS] = "ranks",
    [REFLEX_INTAKES] = "intakes",
    [REFLEX_COUNTERS_MAP] = "counters",
    [REFLEX_CHUNKS] = "chunks",
};

_Static_assert(REFLEX_MAX_RANKS *FLOWS < UINT16_MAX && REFLEX_MAX_PEERS - 1 <= UINT16_MAX,
               "they fit the table of ports");

struct loading {
    struct reflex *reflex;
    const struct reflex_plan *plan;
    const struct loader_terms *terms;
    struct bpf_object *object;
    struct reflex_addresses own;
    struct reflex_ports *ports;
};

/* Without this, programs load only under rules that the reflex does not keep. */
static bool has_verifiers_trust(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return sets[CAP_TO_INDEX(CAP_PERFMON)].effective & CAP_TO_MASK(CAP_PERFMON) ||
           sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN);
}

bool loader_is_permitted(void)
{
    if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_SCHED_CLS, NULL) != 1) {
        errno = errno == EINVAL ? ENOSYS : errno;
        return false;
    }
    if (has_verifiers_trust())
        return true;
    errno = EPERM;
    return false;
}

bool loader_check_kernel(struct error *error)
{
    return libbpf_probe_bpf_helper(BPF_PROG_TYPE_SCHED_CLS, BPF_FUNC_loop, NULL) == 1 ||
           error_set(error, "bpf_loop is not supported by this kernel; it needs Linux 5.17");
}

/* The chunk is the pattern for the array of chunks, and lasts only while that is made. */
struct footprint loader_measure(const struct reflex_shape *shape)
{
    uint64_t cpus = (uint64_t)MAX(libbpf_num_possible_cpus(), 1);
    uint64_t rank_bytes = sizeof(struct reflex_rank) + shape->peer_count * sizeof(struct intake) +
                          cpus * sizeof(struct reflex_counters) +
                          shape->chunks_per_rank * sizeof(void *);
    return (struct footprint){
        .shared_bytes = shape->rank_count * rank_bytes + REFLEX_CHUNK_BYTES + REFLEX_SLACK_BYTES,
        .private_bytes = PROGRAM_BYTES + cpus * SCRATCH_BYTES +
                         (uint64_t)shape->rank_count * FLOWS * SOCKET_BYTES +
                         shape->peer_count * sizeof(struct reflex_peer),
    };
}

int loader_create_chunks(int *chunks, int count, const char *map_name)
{
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
    for (int made = 0; made < count; made++) {
        chunks[made] = bpf_map_create(BPF_MAP_TYPE_ARRAY, map_name, sizeof(uint32_t),
                                      REFLEX_CHUNK_BYTES + REFLEX_SLACK_BYTES, 1, &options);
        if (chunks[made] < 0)
            return made;
    }
    return count;
}

bool loader_fill_array(int map, uint32_t first, const void *values, uint32_t count)
{
    uint32_t *keys = allocate(count, sizeof *keys);
    for (uint32_t i = 0; i < count; i++)
        keys[i] = first + i;
    bool filled = bpf_map_update_batch(map, keys, values, &count, NULL) == 0;
    free(keys);
    return filled;
}

static struct bpf_map *map_named(const struct loading *loading, const char *name)
{
    return bpf_object__find_map_by_name(loading->object, name);
}

static bool keep(struct reflex *reflex, int descriptor)
{
    if (descriptor >= 0)
        reflex->descriptors[reflex->descriptor_count++] = descriptor;
    return descriptor >= 0;
}

/* libbpf would make the map too, but not under another name. */
static bool create_shared_map(struct loading *loading, enum reflex_descriptor which,
                              uint32_t entries)
{
    struct bpf_map *map = map_named(loading, shared_maps[which]);
    int pattern = 0;
    if (which == REFLEX_CHUNKS && loader_create_chunks(&pattern, 1, "sinew_pattern") != 1)
        return false;
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = bpf_map__map_flags(map),
                .inner_map_fd = (uint32_t)pattern);
    int made = bpf_map_create(bpf_map__type(map), loading->terms->map_name, bpf_map__key_size(map),
                              bpf_map__value_size(map), entries, &options);
    if (which == REFLEX_CHUNKS)
        close(pattern);
    return keep(loading->reflex, made) && bpf_map__reuse_fd(map, made) == 0;
}

/* The mark is drawn here. A user who could choose it would take the packets that others mark. */
static bool load_object(struct loading *loading, struct error *error)
{
    const struct reflex_shape *shape = &loading->plan->shape;
    uint32_t ranks = shape->rank_count;
    struct reflex_config config = {shape->job_key,
                                   shape->peer_count,
                                   shape->chunks_per_rank,
                                   .chunk_count = ranks * shape->chunks_per_rank,
                                   .checks_sockets = !loading->terms->is_trusted,
                                   .runs_relays = shape->runs_relays != 0,
                                   .own = loading->own};
    if (getentropy(&config.clone_mark, sizeof config.clone_mark) != 0)
        return explain(error, "drawing the reflex's mark");
    config.clone_mark |= UINT32_C(1) << 31;
    if (bpf_map__set_initial_value(map_named(loading, ".rodata"), &config, sizeof config) != 0 ||
        bpf_map__set_max_entries(map_named(loading, "peers"), shape->peer_count) != 0 ||
        !create_shared_map(loading, REFLEX_RANKS, ranks) ||
        !create_shared_map(loading, REFLEX_INTAKES, ranks * shape->peer_count) ||
        !create_shared_map(loading, REFLEX_COUNTERS_MAP, ranks) ||
        !create_shared_map(loading, REFLEX_CHUNKS, config.chunk_count))
        return explain(error, "making the reflex's maps");
    return bpf_object__load(loading->object) == 0 || explain(error, "loading the reflex");
}

static bool admit_socket(struct loading *loading, int socket, struct reflex_port port,
                         struct error *error)
{
    uint16_t number;
    if (!proof_check_socket(socket, &number, error))
        return false;
    if (loading->ports->uses[number])
        return error_set(error, "a port is given to the reflex twice");
    loading->ports->uses[number] = (uint16_t)(1 + port.index * FLOWS + port.flow);
    loading->ports->ranks[port.index] = (uint16_t)port.rank;
    const uint32_t tag = 1;
    int sockets = bpf_map__fd(map_named(loading, "sockets"));
    return bpf_map_update_elem(sockets, &socket, &tag, BPF_NOEXIST) == 0 ||
           explain(error, "giving the reflex its sockets");
}

static bool admit_members(struct loading *loading, struct error *error)
{
    const struct reflex_plan *plan = loading->plan;
    for (uint32_t index = 0; index < plan->shape.rank_count; index++) {
        struct reflex_member member;
        if (!plan->next_member(plan->owner, &member, error))
            return false;
        if (member.rank >= plan->shape.peer_count)
            return error_set(error, "rank %u is not in the job", member.rank);
        for (unsigned flow = 0; flow < FLOWS; flow++) {
            struct reflex_port port = {member.rank, (uint16_t)index, (uint16_t)flow};
            if (!admit_socket(loading, member.sockets[flow], port, error))
                return false;
        }
    }
    int ports = bpf_map__fd(map_named(loading, "ports"));
    return (loader_fill_array(ports, 0, loading->ports, 1) && bpf_map_freeze(ports) == 0 &&
            bpf_map_freeze(bpf_map__fd(map_named(loading, "sockets"))) == 0) ||
           explain(error, "freezing the reflex's ports");
}

static bool fill_peers(const struct loading *loading, struct error *error)
{
    int map = bpf_map__fd(map_named(loading, "peers"));
    return (loader_fill_array(map, 0, loading->plan->peers, loading->plan->shape.peer_count) &&
            bpf_map_freeze(map) == 0) ||
           explain(error, "giving the reflex its peers");
}

/* The program's own descriptor is never kept: its holder could attach it anywhere, or feed it
 * frames, with no privilege. */
static bool install(struct loading *loading, struct error *error)
{
    if (!load_object(loading, error) || !fill_peers(loading, error) ||
        !admit_members(loading, error))
        return false;
    const struct reflex_shape *shape = &loading->plan->shape;
    int program =
        bpf_program__fd(bpf_object__find_program_by_name(loading->object, "sinew_reflex"));
    struct attachment attachment = {.token = loading->terms->token};
    if (!attach_program(&attachment, program, shape->interfaces, shape->interface_count, error))
        return false;
    for (int i = 0; i < attachment.descriptor_count; i++)
        keep(loading->reflex, attachment.descriptors[i]);
    return true;
}

bool loader_load(struct reflex *reflex, const struct reflex_plan *plan,
                 const struct loader_terms *terms, struct error *error)
{
    struct loading loading = {.reflex = reflex, .plan = plan, .terms = terms};
    reflex->descriptor_count = 0;
    if (!reflex_shape_is_sound(&plan->shape, error) || !loader_check_kernel(error) ||
        !proof_find_addresses(&plan->shape, &loading.own, error) ||
        !ipsec_spares(&loading.own, error))
        return false;
    loading.ports = allocate(1, sizeof *loading.ports);
    libbpf_print_fn_t programs_printer = libbpf_set_print(NULL);
    loading.object = bpf_object__open_mem(
        reflex_object, (uintptr_t)reflex_object_end - (uintptr_t)reflex_object,
        &(struct bpf_object_open_opts){.sz = sizeof(struct bpf_object_open_opts),
                                       .object_name = "sinew"});
    bool loaded = loading.object ? install(&loading, error) : explain(error, "opening the reflex");
    bpf_object__close(loading.object);
    libbpf_set_print(programs_printer);
    free(loading.ports);
    if (!loaded)
        passing_close(reflex->descriptors, &reflex->descriptor_count);
    return loaded;
}
