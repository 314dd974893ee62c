/* Stands in for reflex.c where the reflex could not be built. Every call fails. */
#include "reflex/access.h"
#include "reflex/reflex.h"

static bool explain(struct error *error)
{
    return error_set(error, "Sinew was built without the reflex, which needs clang and libbpf");
}

struct reflex_access reflex_check_access(const char *helper)
{
    (void)helper;
    struct reflex_access access = {REFLEX_UNAVAILABLE};
    explain(&access.detail);
    return access;
}

bool reflex_helper_differs(const char *helper, struct error *how)
{
    (void)helper, (void)how;
    return false;
}

bool reflex_load(struct reflex *reflex, const struct reflex_plan *plan, const char *helper,
                 struct error *error)
{
    (void)reflex, (void)plan, (void)helper;
    return explain(error);
}

bool reflex_join(struct reflex *reflex, const struct reflex_shape *shape, unsigned index,
                 struct error *error)
{
    (void)reflex, (void)shape, (void)index;
    return explain(error);
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
int reflex_create_chunks(int *chunks, int count, const char *helper)
{
    (void)chunks, (void)count, (void)helper;
    return 0;
}

bool reflex_add_chunks(const struct reflex *reflex, enum region_id region, uint32_t first,
                       const int *chunks, uint32_t count)
{
    (void)reflex, (void)region, (void)first, (void)chunks, (void)count;
    return false;
}

void reflex_leave(struct reflex *reflex, const char *helper)
{
    (void)reflex, (void)helper;
}

struct reflex_counters reflex_read_counters(const struct reflex *reflex)
{
    (void)reflex;
    return (struct reflex_counters){0};
}
