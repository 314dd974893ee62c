/* Carries packets. A queue is only the time at which it will have drained. */
#include "links.h"

#include "check.h"

#include <string.h>

enum {
    IP_AND_UDP_BYTES = 20 + 8,
    ETHERNET_BYTES = 38, /* With the preamble and the gap between frames. */
};

struct link {
    uint64_t interface_free_ns;
    uint64_t port_free_ns;
};

void links_init(struct links *links, uint32_t rank_count)
{
    links->ends = allocate((size_t)rank_count * links->plan->path_count, sizeof *links->ends);
}

void links_destroy(struct links *links)
{
    free(links->ends);
}

uint16_t links_packet_bytes(const struct path_plan *path)
{
    return (uint16_t)MIN(path->mtu - IP_AND_UDP_BYTES, WIRE_MAX_PACKET_BYTES);
}

static struct link *link_of(const struct links *links, uint32_t rank, unsigned path)
{
    return &links->ends[(size_t)rank * links->plan->path_count + path];
}

static uint64_t sending_ns(const struct path_plan *path, uint64_t bytes)
{
    return bytes * 8 * MICROSECOND_NS / path->megabits;
}

static bool is_full(const struct links *links, const struct path_plan *path, uint64_t free_ns)
{
    return free_ns > links->agenda->now_ns + sending_ns(path, path->queue_bytes);
}

/* Returns when the packet will have left the queue. */
static uint64_t enqueue(const struct packet *packet, uint64_t *free_ns)
{
    const struct links *links = packet->links;
    *free_ns = MAX(*free_ns, links->agenda->now_ns) +
               sending_ns(&links->plan->paths[packet->path],
                          packet->length + IP_AND_UDP_BYTES + ETHERNET_BYTES);
    return *free_ns;
}

static bool is_cut_off(const struct packet *packet)
{
    uint64_t now_ns = packet->links->agenda->now_ns;
    const struct partition *cut = packet->links->plan->partitions;
    for (int i = 0; i < MOST_PARTITIONS; i++, cut++) {
        bool from_below = packet->source < cut->boundary;
        if (now_ns >= cut->from_ns && now_ns < cut->until_ns && cut->paths >> packet->path & 1 &&
            from_below != (packet->target < cut->boundary) && !(from_below && cut->is_one_way))
            return true;
    }
    return false;
}

bool links_were_cut(const struct links *links, uint64_t since_ns)
{
    const struct partition *cut = links->plan->partitions;
    for (int i = 0; i < MOST_PARTITIONS; i++, cut++)
        if (cut->paths && cut->from_ns <= links->agenda->now_ns && cut->until_ns >= since_ns)
            return true;
    return false;
}

static void reach_switch(void *argument)
{
    struct packet *packet = argument;
    struct links *links = packet->links;
    const struct path_plan *path = &links->plan->paths[packet->path];
    uint64_t *port_free_ns = &link_of(links, packet->target, packet->path)->port_free_ns;
    bool overflows = is_full(links, path, *port_free_ns);
    links->overflows += overflows;
    if (overflows || is_cut_off(packet) || random_chance(&links->random, path->loss) ||
        (path->hidden_mtu && links->agenda->now_ns >= path->hidden_from_ns &&
         packet->length + IP_AND_UDP_BYTES > path->hidden_mtu)) {
        free(packet);
        return;
    }
    uint64_t arrival_ns = enqueue(packet, port_free_ns) + path->delay_ns;
    if (random_chance(&links->random, path->duplication)) {
        size_t bytes = sizeof *packet + packet->length;
        agenda_add(links->agenda, arrival_ns + random_below(&links->random, path->lateness_ns),
                   links->deliver, memcpy(allocate(1, bytes), packet, bytes));
    }
    if (random_chance(&links->random, path->reordering))
        arrival_ns += random_below(&links->random, path->lateness_ns);
    agenda_add(links->agenda, arrival_ns, links->deliver, packet);
}

/* Cuts the burst into packets as the kernel would, at every `segment_bytes`. */
bool links_send(struct links *links, uint32_t source, const struct wire_burst *burst)
{
    CHECK(burst->path < links->plan->path_count, "rank %u sent on path %u", source, burst->path);
    const struct path_plan *path = &links->plan->paths[burst->path];
    CHECK(burst->segment_bytes <= links_packet_bytes(path) &&
              burst->bytes <= WIRE_MAX_BURST_BYTES &&
              burst->bytes <= burst->segment_bytes * WIRE_MAX_BURST_FRAMES,
          "rank %u sent %zu bytes in segments of %zu, with an MTU of %u", source, burst->bytes,
          burst->segment_bytes, path->mtu);
    uint64_t *free_ns = &link_of(links, source, burst->path)->interface_free_ns;
    if (is_full(links, path, *free_ns))
        return false;

    static char datagram[WIRE_MAX_BURST_BYTES];
    char *end = datagram;
    for (unsigned i = 0; i < burst->piece_count; i++)
        end = mempcpy(end, burst->pieces[i].iov_base, burst->pieces[i].iov_len);
    for (const char *next = datagram; next < end; next += burst->segment_bytes) {
        uint32_t length = (uint32_t)MIN((size_t)(end - next), burst->segment_bytes);
        struct packet *packet = allocate(1, sizeof *packet + length);
        *packet = (struct packet){links, source, burst->peer, burst->path, burst->flow, length};
        memcpy(packet->bytes, next, length);
        agenda_add(links->agenda, enqueue(packet, free_ns), reach_switch, packet);
        links->packets++;
    }
    return true;
}
