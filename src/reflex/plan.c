/* Checks the numbers of a plan. */
#include "reflex/plan.h"

static bool is_within(uint32_t count, uint32_t least, uint32_t most, const char *what,
                      struct error *error)
{
    return (count >= least && count <= most) ||
           error_set(error, "the reflex serves %u to %u %s, not %u", least, most, what, count);
}

bool reflex_shape_is_sound(const struct reflex_shape *shape, struct error *error)
{
    if (!is_within(shape->peer_count, 1, REFLEX_MAX_PEERS, "ranks", error) ||
        !is_within(shape->rank_count, 1, MIN(shape->peer_count, (uint32_t)REFLEX_MAX_RANKS),
                   "ranks on a host", error) ||
        !is_within(shape->chunks_per_rank, REFLEX_GLOBALS_CHUNKS, REFLEX_MAX_CHUNKS_PER_RANK,
                   "chunks for each rank", error) ||
        !is_within(shape->interface_count, 1, REFLEX_MAX_INTERFACES, "interfaces", error))
        return false;
    for (uint32_t i = 0; i < shape->interface_count; i++)
        for (uint32_t earlier = 0; earlier < i; earlier++)
            if (shape->interfaces[earlier] == shape->interfaces[i])
                return error_set(error, "interface %u is named twice", shape->interfaces[i]);
    return true;
}
