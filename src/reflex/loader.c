/* Loads the reflex with libbpf, attaches it to interfaces, and manages its maps. */
#include "reflex/reflex.h"

#include "base/valgrind.h"
#include "reflex/access.h"
#include "reflex/attach.h"
#include "reflex/explain.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        "reflex_object: .incbin \"" REFLEX_OBJECT_PATH "\"\n"
        "reflex_object_end:\n"
        ".popsection");
extern INTERNAL const char reflex_object[], reflex_object_end[];

static const char *const shared_maps[REFLEX_FIRST_LINK] = {
    [REFLEX_RANKS] = "ranks",
    [REFLEX_INTAKES] = "intakes",
    [REFLEX_COUNTERS_MAP] = "counters",
    [REFLEX_CHUNKS] = "chunks",
};

/* Asks the kernel for the least that it could refuse, before libbpf is set to work. */
static bool check_kernel(struct error *error)
{
    if (is_under_valgrind())
        return error_set(error, "valgrind does not follow the system calls of BPF");
    if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_SCHED_CLS, NULL) != 1) {
        errno = errno == EINVAL ? ENOSYS : errno;
        return explain(error, "loading a BPF program");
    }
    if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_SCHED_CLS, BPF_FUNC_loop, NULL) != 1)
        return error_set(error, "bpf_loop is not supported by this kernel; it needs Linux 5.17");
    return true;
}

struct reflex_access reflex_check_access(const char *helper)
{
    (void)helper;
    struct reflex_access access = {0};
    if (check_kernel(&access.detail))
        access.means = REFLEX_BY_PRIVILEGE;
    return access;
}

static struct bpf_map *map_named(const struct bpf_object *object, const char *name)
{
    return bpf_object__find_map_by_name(object, name);
}

static bool load_object(struct bpf_object *object, const struct reflex_plan *plan,
                        struct error *error)
{
    uint32_t ranks = plan->rank_count;
    if (bpf_map__set_initial_value(map_named(object, ".rodata"), &plan->config,
                                   sizeof plan->config) != 0 ||
        bpf_map__set_max_entries(map_named(object, "ports"), ranks * FLOWS) != 0 ||
        bpf_map__set_max_entries(map_named(object, "peers"), plan->config.peer_count) != 0 ||
        bpf_map__set_max_entries(map_named(object, "ranks"), ranks) != 0 ||
        bpf_map__set_max_entries(map_named(object, "counters"), ranks) != 0 ||
        bpf_map__set_max_entries(map_named(object, "intakes"), ranks * plan->config.peer_count) !=
            0 ||
        bpf_map__set_max_entries(map_named(object, "chunks"),
                                 ranks * plan->config.chunks_per_rank) != 0)
        return explain(error, "sizing the reflex's maps");
    return bpf_object__load(object) == 0 || explain(error, "loading the reflex");
}

static bool fill_ports(int map, const struct reflex_plan *plan, struct error *error)
{
    for (unsigned index = 0; index < plan->rank_count; index++) {
        for (unsigned flow = 0; flow < FLOWS; flow++) {
            uint32_t number = plan->members[index].ports[flow];
            struct reflex_port port = {plan->members[index].rank, (uint16_t)index, (uint16_t)flow};
            if (bpf_map_update_elem(map, &number, &port, BPF_NOEXIST) != 0)
                return explain(error, "giving the reflex its ports");
        }
    }
    return bpf_map_freeze(map) == 0 || explain(error, "freezing the reflex's ports");
}

/* Sets `count` elements of an array from `first` on, in one call. */
static bool fill_array(int map, uint32_t first, const void *values, uint32_t count)
{
    uint32_t *keys = allocate(count, sizeof *keys);
    for (uint32_t i = 0; i < count; i++)
        keys[i] = first + i;
    bool filled = bpf_map_update_batch(map, keys, values, &count, NULL) == 0;
    free(keys);
    return filled;
}

static bool fill_peers(int map, const struct reflex_plan *plan, struct error *error)
{
    return (fill_array(map, 0, plan->peers, plan->config.peer_count) && bpf_map_freeze(map) == 0) ||
           explain(error, "giving the reflex its peers");
}

static bool keep(struct reflex *reflex, int descriptor)
{
    if (descriptor >= 0)
        reflex->descriptors[reflex->descriptor_count++] = descriptor;
    return descriptor >= 0;
}

static bool install(struct reflex *reflex, struct bpf_object *object,
                    const struct reflex_plan *plan, struct error *error)
{
    if (!load_object(object, plan, error) ||
        !fill_ports(bpf_map__fd(map_named(object, "ports")), plan, error) ||
        !fill_peers(bpf_map__fd(map_named(object, "peers")), plan, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(shared_maps); i++)
        if (!keep(reflex,
                  fcntl(bpf_map__fd(map_named(object, shared_maps[i])), F_DUPFD_CLOEXEC, 0)))
            return explain(error, "keeping the reflex's maps");
    int program = bpf_program__fd(bpf_object__find_program_by_name(object, "sinew_reflex"));
    struct attachment attachment;
    if (!attach_program(&attachment, program, plan->interfaces, plan->interface_count, error))
        return false;
    for (int i = 0; i < attachment.descriptor_count; i++)
        keep(reflex, attachment.descriptors[i]);
    return true;
}

bool reflex_load(struct reflex *reflex, const struct reflex_plan *plan, struct error *error)
{
    reflex->descriptor_count = 0;
    if (!check_kernel(error))
        return false;
    libbpf_print_fn_t programs_printer = libbpf_set_print(NULL);
    struct bpf_object *object = bpf_object__open_mem(
        reflex_object, (uintptr_t)reflex_object_end - (uintptr_t)reflex_object,
        &(struct bpf_object_open_opts){.sz = sizeof(struct bpf_object_open_opts),
                                       .object_name = "sinew"});
    bool loaded =
        object ? install(reflex, object, plan, error) : explain(error, "opening the reflex");
    bpf_object__close(object);
    libbpf_set_print(programs_printer);
    while (!loaded && reflex->descriptor_count > 0)
        close(reflex->descriptors[--reflex->descriptor_count]);
    return loaded;
}

/* Maps an array up to the end of element `index`, and returns that element. */
static void *map_element(int map, unsigned index, size_t bytes)
{
    char *start = mmap(NULL, (index + 1) * bytes, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
    return start == MAP_FAILED ? NULL : start + index * bytes;
}

bool reflex_join(struct reflex *reflex, const struct reflex_plan *plan, unsigned index,
                 struct error *error)
{
    reflex->index = index;
    reflex->chunks_per_rank = plan->config.chunks_per_rank;
    reflex->rank =
        map_element(reflex->descriptors[REFLEX_RANKS], index, sizeof(struct reflex_rank));
    reflex->intakes = map_element(reflex->descriptors[REFLEX_INTAKES], index,
                                  plan->config.peer_count * sizeof(struct intake));
    return (reflex->rank && reflex->intakes) || explain(error, "mapping the reflex's state");
}

int reflex_create_chunk(void)
{
    if (is_under_valgrind())
        return -1;
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
    int chunk = bpf_map_create(BPF_MAP_TYPE_ARRAY, "sinew_chunk", sizeof(uint32_t),
                               REFLEX_CHUNK_BYTES + REFLEX_SLACK_BYTES, 1, &options);
    return MAX(chunk, -1);
}

/* Each update of an array of maps may wait for a grace period of RCU, hence the batch. */
bool reflex_add_chunks(const struct reflex *reflex, enum region_id region, uint32_t first,
                       const int *chunks, uint32_t count)
{
    return fill_array(reflex->descriptors[REFLEX_CHUNKS],
                      reflex_first_chunk(reflex->index, reflex->chunks_per_rank, region) + first,
                      chunks, count);
}

void reflex_leave(struct reflex *reflex)
{
    int count = reflex->descriptor_count - REFLEX_FIRST_LINK;
    if (count <= 0)
        return;
    reflex->descriptor_count = REFLEX_FIRST_LINK;
    attach_release(&reflex->descriptors[REFLEX_FIRST_LINK], count);
}

struct reflex_counters reflex_read_counters(const struct reflex *reflex)
{
    struct reflex_counters total = {0};
    int cpus = MAX(libbpf_num_possible_cpus(), 0);
    struct reflex_counters *each = allocate((size_t)cpus, sizeof *each);
    if (cpus > 0)
        bpf_map_lookup_elem(reflex->descriptors[REFLEX_COUNTERS_MAP], &reflex->index, each);
    for (int cpu = 0; cpu < cpus; cpu++) {
#define X(name, help) total.name += each[cpu].name;
        REFLEX_COUNTERS(X)
#undef X
    }
    free(each);
    return total;
}
