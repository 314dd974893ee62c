/* A rank's side of the reflex. It sends what takes privilege to the loader or to the helper, and
 * does the rest itself: since Linux 5.19 a map's descriptor is all that its use requires, whatever
 * kernel.unprivileged_bpf_disabled says. */
#include "reflex/reflex.h"

#include "base/passing.h"
#include "base/valgrind.h"
#include "reflex/access.h"
#include "reflex/attach.h"
#include "reflex/client.h"
#include "reflex/explain.h"
#include "reflex/loader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdlib.h>
#include <sys/mman.h>

/* No quota counts maps of this name. */
static const struct loader_terms own_terms = {"sinew_memory", .token = -1, .is_trusted = true};

static enum reflex_means choose_means(struct error *error)
{
    if (is_under_valgrind()) {
        error_set(error, "valgrind does not follow the system calls of BPF");
        return REFLEX_UNAVAILABLE;
    }
    if (loader_is_permitted())
        return REFLEX_BY_PRIVILEGE;
    if (errno == EPERM)
        return REFLEX_BY_HELPER;
    explain(error, "loading a BPF program");
    return REFLEX_UNAVAILABLE;
}

struct reflex_access reflex_check_access(const char *helper)
{
    struct reflex_access access = {0};
    access.means = choose_means(&access.detail);
    if (access.means == REFLEX_BY_PRIVILEGE && !loader_check_kernel(&access.detail))
        access.means = REFLEX_UNAVAILABLE;
    if (access.means != REFLEX_BY_HELPER)
        return access;
    enum helper_verdict verdict = client_probe(helper, &access.detail);
    if (verdict != HELPER_GRANTS)
        access.means = REFLEX_UNAVAILABLE;
    if (verdict == HELPER_NOT_ENABLED)
        access.cure = "sudo " REFLEX_ENABLE_COMMAND;
    return access;
}

bool reflex_helper_differs(const char *helper, struct error *how)
{
    return client_finds_other_version(helper, how) && choose_means(how) == REFLEX_BY_HELPER;
}

bool reflex_load(struct reflex *reflex, const struct reflex_plan *plan, const char *helper,
                 struct error *error)
{
    reflex->descriptor_count = 0;
    enum reflex_means means = choose_means(error);
    if (means == REFLEX_BY_PRIVILEGE)
        return loader_load(reflex, plan, &own_terms, error);
    return means == REFLEX_BY_HELPER && client_load(helper, reflex, plan, error);
}

/* Maps an array up to the end of element `index`, and returns that element. */
static void *map_element(int map, unsigned index, size_t bytes)
{
    char *start = mmap(NULL, (index + 1) * bytes, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
    return start == MAP_FAILED ? NULL : start + index * bytes;
}

bool reflex_join(struct reflex *reflex, const struct reflex_shape *shape, unsigned index,
                 struct error *error)
{
    reflex->index = index;
    reflex->chunks_per_rank = shape->chunks_per_rank;
    reflex->rank =
        map_element(reflex->descriptors[REFLEX_RANKS], index, sizeof(struct reflex_rank));
    reflex->intakes = map_element(reflex->descriptors[REFLEX_INTAKES], index,
                                  shape->peer_count * sizeof(struct intake));
    return (reflex->rank && reflex->intakes) || explain(error, "mapping the reflex's state");
}

int reflex_create_chunks(int *chunks, int count, const char *helper)
{
    struct error ignored;
    count = MIN(count, (int)PASSING_MAX_DESCRIPTORS);
    enum reflex_means means = count > 0 ? choose_means(&ignored) : REFLEX_UNAVAILABLE;
    if (means == REFLEX_BY_PRIVILEGE)
        return loader_create_chunks(chunks, count, own_terms.map_name);
    return means == REFLEX_BY_HELPER ? client_create_chunks(helper, chunks, count) : 0;
}

/* Each update of an array of maps may wait for a grace period of RCU, hence the batch. */
bool reflex_add_chunks(const struct reflex *reflex, enum region_id region, uint32_t first,
                       const int *chunks, uint32_t count)
{
    return loader_fill_array(
        reflex->descriptors[REFLEX_CHUNKS],
        reflex_first_chunk(reflex->index, reflex->chunks_per_rank, region) + first, chunks, count);
}

void reflex_leave(struct reflex *reflex, const char *helper)
{
    int count = reflex->descriptor_count - REFLEX_FIRST_LINK;
    if (count <= 0)
        return;
    reflex->descriptor_count = REFLEX_FIRST_LINK;
    if (!attach_release(&reflex->descriptors[REFLEX_FIRST_LINK], count))
        client_sweep(helper);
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
