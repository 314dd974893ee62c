/* Broadcast: down a tree of hosts, and from each host's leader to its neighbours. A large one is
 * cut into segments, and each is passed on while the next arrives. */
#include "coll/algorithms.h"
#include "coll/tree.h"

enum {
    SEGMENTS_IN_FLIGHT = 4,
    HOST_FAN_OUT = 8,
    MAX_FAMILIES = 2,
};

/* An index's links in one tree. */
struct family {
    const struct party *party;
    int parent; /* -1 for the root. */
    int child_count;
    int children[TREE_MAX_DEPTH];
};

/* The fewest steps, when each send keeps the sender busy. */
static struct family binomial_family(const struct party *party)
{
    struct tree_path path = tree_path_of(party->count, party->me, party->root);
    struct family family = {party, path.parent.peer, path.child_count, {0}};
    for (int i = 0; i < path.child_count; i++)
        family.children[i] = path.children[i].peer;
    return family;
}

/* A complete tree. A fan-out of 1 gives a chain. */
static struct family regular_family(const struct party *party, int fan_out)
{
    int count = party->count;
    int place = (party->me - party->root + count) % count;
    struct family family = {.party = party, .parent = -1};
    if (place > 0)
        family.parent = ((place - 1) / fan_out + party->root) % count;
    for (int child = place * fan_out + 1; child <= (place + 1) * fan_out && child < count; child++)
        family.children[family.child_count++] = (child + party->root) % count;
    return family;
}

/* Neighbours copy for themselves, so a wide tree costs their parent little. Between hosts, a chain
 * sends each byte once, but needs enough segments to fill it. */
static struct family choose_family(const struct builder *builder, const struct party *party,
                                   size_t bytes)
{
    if (party->on_one_host)
        return regular_family(party, HOST_FAN_OUT);
    size_t segments = bytes / segment_bytes(builder, party);
    if (segments < 2)
        return binomial_family(party);
    return regular_family(party, segments >= (size_t)party->count ? 1 : 2);
}

/* Receives from the parent in the first family, and sends to the children in all. The root's sends
 * may still be under way afterwards. */
static void pass_down(struct builder *builder, const struct family *families, int family_count,
                      struct place to, struct place from, size_t bytes, size_t segment)
{
    const struct family *top = &families[0];
    size_t segments = bytes > 0 ? (bytes - 1) / segment + 1 : builder->call->kind == COLL_BARRIER;
    uint32_t receives_before = builder->receives;
    uint32_t sends_after[SEGMENTS_IN_FLIGHT] = {0};
    size_t posted = 0;

    for (size_t i = 0; i < segments; i++) {
        if (top->parent >= 0) {
            for (; posted < MIN(i + SEGMENTS_IN_FLIGHT, segments); posted++)
                add_receive(builder, top->party, top->parent, place_at(to, posted * segment),
                            MIN(segment, bytes - posted * segment));
            add_await(builder, 0, receives_before + (uint32_t)i + 1);
        }
        add_await(builder, sends_after[i % SEGMENTS_IN_FLIGHT], 0);
        struct place data = place_at(top->parent >= 0 ? to : from, i * segment);
        for (const struct family *family = top; family < top + family_count; family++)
            for (int child = 0; child < family->child_count; child++)
                add_send(builder, family->party, family->children[child], data,
                         MIN(segment, bytes - i * segment));
        sends_after[i % SEGMENTS_IN_FLIGHT] = builder->sends;
    }
}

/* Where nobody passes data on there is no pipeline to fill. */
static size_t choose_segment(const struct builder *builder, const struct party *party, size_t bytes)
{
    bool is_flat = party->count <= (party->on_one_host ? HOST_FAN_OUT + 1 : 2);
    return is_flat ? MAX(bytes, 1) : segment_bytes(builder, party);
}

void broadcast_among(struct builder *builder, const struct party *party, struct place to,
                     struct place from, size_t bytes)
{
    struct family family = choose_family(builder, party, bytes);
    pass_down(builder, &family, 1, to, from, bytes, choose_segment(builder, party, bytes));
    add_await_all(builder);
}

void build_broadcast(struct builder *builder)
{
    size_t bytes = builder->call->bytes;
    int root = builder->call->root;
    struct party all = party_of_all(builder->shape, builder->member, root);
    struct party host = party_of_host(builder->shape, builder->member, root);
    struct party leaders = party_of_leaders(builder->shape, builder->member, root);
    struct place from = builder->source;

    struct family families[MAX_FAMILIES];
    int family_count = 0;
    if (leaders.me >= 0 && leaders.count > 1) {
        if (bytes <= builder->thresholds->small_bytes) {
            begin_crossing(builder, &leaders, builder->destination, from);
            broadcast_among(builder, &leaders, builder->destination, from, bytes);
            end_crossing(builder);
            from = builder->member == root ? from : builder->destination;
        } else {
            families[family_count++] = choose_family(builder, &leaders, bytes);
        }
    }
    families[family_count++] = choose_family(builder, &host, bytes);
    pass_down(builder, families, family_count, builder->destination, from, bytes,
              choose_segment(builder, &all, bytes));
    if (builder->member == root)
        add_copy(builder, builder->destination, builder->source, bytes);
}
