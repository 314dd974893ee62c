/* Which of a peer's paths work, and how large a packet they all carry. Both are learnt from padded
 * polls. Until then frames have a size that every network carries, and use the first path. */
#include "wire/channel.h"

enum {
    PROBE_SAFE = 1,
    PROBE_ETHERNET = 2,
    PROBE_POSSIBLE = 4,
    ROUNDS_TO_FIND_SIZE = 8,
};

static const uint64_t first_probe_interval_ns = MILLISECOND_NS;
static const uint64_t longest_probe_interval_ns = 200 * MILLISECOND_NS;

static uint32_t probe_bytes(const struct path *path, unsigned probe)
{
    uint32_t bytes = probe == PROBE_SAFE       ? SAFE_PACKET_BYTES
                     : probe == PROBE_ETHERNET ? ETHERNET_PACKET_BYTES
                                               : path->possible_bytes;
    return MIN(bytes, path->possible_bytes);
}

static uint32_t carried_bytes(const struct path *path)
{
    return MAX(path->proven_bytes, probe_bytes(path, PROBE_SAFE));
}

static bool is_wide_enough(const struct channel *channel, const struct path *path)
{
    return carried_bytes(path) >= channel->packet_bytes;
}

static bool any_has_answered(const struct channel *channel)
{
    for (unsigned i = 0; i < channel->path_count; i++)
        if (channel->paths[i].proven_bytes)
            return true;
    return false;
}

static bool has_finished_search(const struct channel *channel)
{
    return channel->probe_rounds >= ROUNDS_TO_FIND_SIZE && any_has_answered(channel);
}

/* Some path always counts as live: when the last falls silent, the next gets its turn. */
static void keep_one_live(struct channel *channel, unsigned last)
{
    for (unsigned i = 0; i < channel->path_count; i++)
        if (channel->paths[i].is_live)
            return;
    for (unsigned i = 1; i <= channel->path_count; i++) {
        struct path *path = &channel->paths[(last + i) % channel->path_count];
        path->is_live = is_wide_enough(channel, path);
        if (path->is_live)
            return;
    }
}

/* A frame keeps its size for life and may be resent on any path, so one size serves them all, and
 * it only grows. It waits for a path that has never answered only until the search is over. Such a
 * path then stays out of use until it has shown that it carries that size. */
static void choose_packet_size(struct channel *channel)
{
    bool waits_for_all = !has_finished_search(channel);
    struct path *end = channel->paths + channel->path_count;
    uint32_t bytes = UINT32_MAX;
    for (struct path *path = channel->paths; path < end; path++) {
        bytes = MIN(bytes, path->possible_bytes);
        if ((path->proven_bytes || waits_for_all) && is_wide_enough(channel, path))
            bytes = MIN(bytes, carried_bytes(path));
    }
    channel->packet_bytes = bytes;
    for (struct path *path = channel->paths; path < end; path++)
        path->is_live &= is_wide_enough(channel, path);
    keep_one_live(channel, 0);
}

void paths_init(struct wire *wire, struct channel *channel)
{
    uint16_t possible[WIRE_MAX_PATHS];
    const struct wire_events *events = &wire->config.events;
    channel->path_count = events->paths(events->owner, channel->peer, possible);
    for (unsigned i = 0; i < channel->path_count; i++) {
        uint32_t bytes = MIN(possible[i], wire->config.max_packet_bytes);
        channel->paths[i].possible_bytes = (uint16_t)(bytes / WIRE_WORD_BYTES * WIRE_WORD_BYTES);
        congestion_init(&channel->paths[i].congestion);
    }
    channel->paths[0].is_live = true;
    channel->probe_ns = NEVER_NS;
    choose_packet_size(channel);
}

/* Each flow has a home path, and borrows the next live one while that is not. */
unsigned paths_choose(const struct channel *channel, const struct flow *flow)
{
    if (channel->path_count == 1)
        return 0;
    unsigned path = (unsigned)(flow - channel->flows) % channel->path_count;
    while (!channel->paths[path].is_live)
        path = (path + 1) % channel->path_count;
    return path;
}

void paths_run_timer(struct wire *wire, struct channel *channel, uint64_t now_ns)
{
    channel->probe_ns = NEVER_NS;
    choose_packet_size(channel);
    for (struct path *path = channel->paths; path < channel->paths + channel->path_count; path++) {
        if (path->is_live && has_finished_search(channel))
            continue;
        /* The first round hopes for the best, and costs one packet a path. */
        unsigned least = channel->probe_rounds == 0 ? PROBE_POSSIBLE : PROBE_SAFE;
        uint32_t covered = path->is_live ? path->proven_bytes : 0;
        for (unsigned probe = least; probe <= PROBE_POSSIBLE; probe *= 2) {
            if (probe_bytes(path, probe) > covered)
                path->probes_due |= probe;
            covered = MAX(covered, probe_bytes(path, probe));
        }
        if (path->probes_due) {
            uint64_t interval_ns = first_probe_interval_ns << MIN(channel->probe_rounds, 16);
            channel->probe_ns = now_ns + MIN(interval_ns, longest_probe_interval_ns);
        }
    }
    channel->probe_rounds++;
    if (channel->probe_ns != NEVER_NS) {
        channel_make_ready(wire, channel);
        channel_set_timer(wire, channel, channel->probe_ns);
    }
}

/* Called when there is enough to send that larger frames and more paths would pay. */
void paths_explore(struct wire *wire, struct channel *channel, uint64_t now_ns)
{
    if (channel->probe_rounds == 0)
        paths_run_timer(wire, channel, now_ns);
}

bool paths_next_probe(struct channel *channel, unsigned *path, uint32_t *bytes)
{
    for (*path = 0; *path < channel->path_count; ++*path) {
        uint8_t *due = &channel->paths[*path].probes_due;
        for (unsigned probe = PROBE_POSSIBLE; *due; probe /= 2) {
            if (*due & probe) {
                *due ^= probe;
                *bytes = probe_bytes(&channel->paths[*path], probe);
                return true;
            }
        }
    }
    return false;
}

void paths_on_probe_answered(struct channel *channel, unsigned index, uint32_t bytes)
{
    if (index >= channel->path_count)
        return;
    struct path *path = &channel->paths[index];
    if (bytes < probe_bytes(path, PROBE_SAFE) || bytes > path->possible_bytes ||
        bytes % WIRE_WORD_BYTES != 0)
        return;
    /* Rounds that fell into an outage say nothing about sizes. */
    if (!any_has_answered(channel))
        channel->probe_rounds = 1;
    path->is_live = true;
    path->proven_bytes = (uint16_t)MAX(path->proven_bytes, bytes);
    choose_packet_size(channel);
}

void paths_on_silence(struct wire *wire, struct channel *channel, unsigned index, uint64_t now_ns)
{
    if (!channel->paths[index].is_live)
        return;
    channel->paths[index].is_live = false;
    wire->counters.paths_failed++;
    keep_one_live(channel, index);
    if (channel->probe_ns == NEVER_NS)
        paths_run_timer(wire, channel, now_ns);
}

/* The path answers polls but keeps losing one frame, so its MTU may have shrunk. If another can
 * take over, this one stays out of use until it has carried the present size again. */
void paths_doubt_size(struct wire *wire, struct channel *channel, unsigned index, uint64_t now_ns)
{
    unsigned live_count = 0;
    for (unsigned i = 0; i < channel->path_count; i++)
        live_count += channel->paths[i].is_live;
    struct path *path = &channel->paths[index];
    if (!path->is_live || live_count == 1 || channel->packet_bytes <= SAFE_PACKET_BYTES)
        return;
    path->possible_bytes = (uint16_t)channel->packet_bytes;
    path->proven_bytes = 0;
    paths_on_silence(wire, channel, index, now_ns);
}
