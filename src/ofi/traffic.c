/* Gives operations to the provider, queues those that it cannot take yet, and reads completions. */
#include "ofi/parts.h"

enum {
    COMPLETIONS_PER_POLL = 16,
    MOST_QUEUED_PER_PEER = 256,
    LONGEST_ACCESS_BYTES = 16 << 20, /* Packets may have to wait behind one. */
};

/* An atomic's words, in its slot's bytes. */
enum {
    OPERAND_AT = 0,
    EXPECTED_AT = 8,
    RESULT_AT = 16
};

static const enum fi_op atomic_operators[ATOMIC_KINDS] = {
    [ATOMIC_LOAD] = FI_ATOMIC_READ,   [ATOMIC_SWAP] = FI_ATOMIC_WRITE,
    [ATOMIC_COMPARE_SWAP] = FI_CSWAP, [ATOMIC_ADD] = FI_SUM,
    [ATOMIC_AND] = FI_BAND,           [ATOMIC_OR] = FI_BOR,
    [ATOMIC_XOR] = FI_BXOR,
};

static bool can_do_atomic(struct fid_ep *endpoint, enum fi_datatype type, enum fi_op operation)
{
    size_t count;
    return (operation == FI_CSWAP ? fi_compare_atomicvalid(endpoint, type, operation, &count)
                                  : fi_fetch_atomicvalid(endpoint, type, operation, &count)) == 0;
}

/* All or none, since the processor would have to do the others. Some claim more than they have. */
bool traffic_can_do_atomics(struct ofi_endpoint *endpoint)
{
    bool can = endpoint->provider.info->caps & FI_ATOMIC;
    for (int kind = 0; can && kind < ATOMIC_KINDS; kind++)
        can = can_do_atomic(endpoint->endpoint, FI_UINT32, atomic_operators[kind]) &&
              can_do_atomic(endpoint->endpoint, FI_UINT64, atomic_operators[kind]);
    return can;
}

/* Each fetches, so that its completion says that it has taken effect. */
static ssize_t post_atomic(struct fid_ep *endpoint, struct slot *slot, fi_addr_t peer)
{
    const struct ofi_access *access = &slot->access;
    enum fi_datatype type = access->atomic.width == sizeof(uint32_t) ? FI_UINT32 : FI_UINT64;
    enum fi_op operation = atomic_operators[access->atomic.kind];
    char *words = slot->bytes;
    void *own = slot->own_descriptor;
    if (operation == FI_CSWAP)
        return fi_compare_atomic(endpoint, words + OPERAND_AT, 1, own, words + EXPECTED_AT, own,
                                 words + RESULT_AT, own, peer, access->place.address,
                                 access->place.key, type, operation, slot);
    return fi_fetch_atomic(endpoint, words + OPERAND_AT, 1, own, words + RESULT_AT, own, peer,
                           access->place.address, access->place.key, type, operation, slot);
}

static ssize_t post_access(struct fid_ep *endpoint, struct slot *slot, fi_addr_t peer)
{
    const struct ofi_access *access = &slot->access;
    if (access->action == OFI_ATOMIC)
        return post_atomic(endpoint, slot, peer);
    slot->local = (struct iovec){slot->is_bounced ? slot->bytes : access->local, access->bytes};
    slot->descriptor = slot->is_bounced ? slot->own_descriptor
                       : access->memory ? access->memory->descriptor
                                        : NULL;
    slot->remote = (struct fi_rma_iov){access->place.address, access->bytes, access->place.key};
    struct fi_msg_rma message = {
        &slot->local, &slot->descriptor, 1, peer, &slot->remote, 1, slot, 0};
    return access->action == OFI_WRITE
               ? fi_writemsg(endpoint, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE)
               : fi_readmsg(endpoint, &message, FI_COMPLETION);
}

static ssize_t post(struct ofi_endpoint *endpoint, struct slot *slot)
{
    if (slot->errand == ERRAND_RECEIVE)
        return fi_recv(endpoint->endpoint, slot->bytes, endpoint->facts.traits.packet_bytes,
                       slot->own_descriptor, FI_ADDR_UNSPEC, slot);
    if (endpoint->transmissions == endpoint->most_transmissions)
        return -FI_EAGAIN;
    fi_addr_t peer = endpoint->peers[slot->access.peer].address;
    ssize_t result = slot->errand == ERRAND_SEND
                         ? fi_send(endpoint->endpoint, slot->bytes, slot->access.bytes,
                                   slot->own_descriptor, peer, slot)
                         : post_access(endpoint->endpoint, slot, peer);
    endpoint->transmissions += result == 0;
    return result;
}

static void note_failure(struct ofi_endpoint *endpoint, ssize_t number)
{
    error_set(&endpoint->facts.last_failure, "%s", libfabric.strerror((int)number));
}

static void release(struct ofi_endpoint *endpoint, struct slot *slot, bool succeeded)
{
    list_append(&endpoint->free_slots, &slot->link);
    if (slot->errand == ERRAND_ACCESS)
        endpoint->events.finished(slot->access.tag, succeeded);
}

/* Returns false if it must be tried again. */
static bool try_post(struct ofi_endpoint *endpoint, struct slot *slot)
{
    ssize_t result = post(endpoint, slot);
    if (UNLIKELY(result != 0 && result != -FI_EAGAIN)) {
        note_failure(endpoint, -result);
        release(endpoint, slot, false);
    }
    return result != -FI_EAGAIN;
}

/* Nothing passes what is queued for the same peer. */
static void submit(struct ofi_endpoint *endpoint, struct slot *slot)
{
    struct correspondent *peer = &endpoint->peers[slot->access.peer];
    if (LIKELY(peer->queued == 0 && try_post(endpoint, slot)))
        return;
    peer->queued++;
    list_append(&endpoint->backlog, &slot->link);
    atomic_store(&endpoint->has_backlog, true);
}

static bool retry_backlog(struct ofi_endpoint *endpoint)
{
    bool moved = false;
    endpoint->pass++;
    LIST_EACH (struct slot, slot, &endpoint->backlog, link) {
        struct correspondent *peer = &endpoint->peers[slot->access.peer];
        if (peer->refused_pass == endpoint->pass)
            continue;
        struct list *next = slot->link.next;
        list_remove(&slot->link);
        if (try_post(endpoint, slot)) {
            peer->queued--;
            moved = true;
        } else {
            list_append(next, &slot->link);
            peer->refused_pass = endpoint->pass;
        }
    }
    atomic_store(&endpoint->has_backlog, !list_is_empty(&endpoint->backlog));
    return moved;
}

bool traffic_post_receives(struct ofi_endpoint *endpoint)
{
    for (size_t i = 0; i < MIN(endpoint->provider.info->rx_attr->size, MOST_RECEIVES); i++) {
        struct slot *slot = endpoint_take_slot(endpoint);
        if (!slot)
            return false;
        slot->errand = ERRAND_RECEIVE;
        slot->access.peer = endpoint->peer_count;
        submit(endpoint, slot);
    }
    return endpoint->facts.last_failure.text[0] == '\0';
}

bool ofi_send(struct ofi_endpoint *endpoint, uint32_t peer, const struct iovec *pieces,
              unsigned piece_count)
{
    const struct correspondent *target = &endpoint->peers[peer];
    if (piece_count == 1 && pieces->iov_len <= endpoint->inject_bytes && target->queued == 0 &&
        fi_inject(endpoint->endpoint, pieces->iov_base, pieces->iov_len, target->address) == 0)
        return true;
    struct slot *slot = target->queued < MOST_QUEUED_PER_PEER ? endpoint_take_slot(endpoint) : NULL;
    if (!slot)
        return false;
    char *end = slot->bytes;
    for (unsigned i = 0; i < piece_count; i++)
        end = mempcpy(end, pieces[i].iov_base, pieces[i].iov_len);
    slot->errand = ERRAND_SEND;
    slot->access.peer = peer;
    slot->access.bytes = (size_t)(end - slot->bytes);
    submit(endpoint, slot);
    return true;
}

size_t ofi_start(struct ofi_endpoint *endpoint, const struct ofi_access *access)
{
    struct slot *slot = endpoint_take_slot(endpoint);
    if (!slot)
        return 0;
    slot->errand = ERRAND_ACCESS;
    slot->access = *access;
    slot->is_bounced =
        access->action == OFI_ATOMIC || (endpoint->facts.needs_local_memory && !access->memory);
    size_t longest = MIN(endpoint->provider.info->ep_attr->max_msg_size,
                         slot->is_bounced ? sizeof slot->bytes : LONGEST_ACCESS_BYTES);
    size_t bytes = slot->access.bytes = MIN(access->bytes, longest);
    if (access->action == OFI_ATOMIC) {
        memcpy(slot->bytes + OPERAND_AT, &access->atomic.operand, sizeof(uint64_t));
        memcpy(slot->bytes + EXPECTED_AT, &access->atomic.expected, sizeof(uint64_t));
    } else if (access->action == OFI_WRITE && slot->is_bounced) {
        memcpy(slot->bytes, access->local, bytes);
    }
    submit(endpoint, slot);
    return bytes;
}

/* iWARP completes a write once it has left. It answers a later read only after placing it. */
static void read_back(struct ofi_endpoint *endpoint, struct slot *slot)
{
    slot->access.action = OFI_READ;
    slot->access.local = NULL;
    slot->access.bytes = 1;
    slot->is_bounced = true;
    submit(endpoint, slot);
}

static void complete_access(struct ofi_endpoint *endpoint, struct slot *slot)
{
    const struct ofi_access *access = &slot->access;
    if (access->action == OFI_WRITE && endpoint->provider.completes_early) {
        read_back(endpoint, slot);
        return;
    }
    if (access->action != OFI_WRITE && slot->is_bounced && access->local)
        memcpy(access->local, slot->bytes + (access->action == OFI_ATOMIC ? RESULT_AT : 0),
               access->bytes);
    release(endpoint, slot, true);
}

static void replace_spent(struct ofi_endpoint *endpoint, struct slot *slot)
{
    if (endpoint->spent)
        submit(endpoint, endpoint->spent);
    endpoint->spent = slot;
}

static void complete(struct ofi_endpoint *endpoint, struct slot *slot, size_t length,
                     bool succeeded)
{
    if (slot->errand == ERRAND_RECEIVE) {
        if (succeeded)
            endpoint->events.packet(endpoint->events.owner, slot->bytes, length);
        replace_spent(endpoint, slot);
        return;
    }
    endpoint->transmissions--;
    if (slot->errand == ERRAND_ACCESS && succeeded)
        complete_access(endpoint, slot);
    else
        release(endpoint, slot, succeeded);
}

/* An error of an injected packet, or of a connection, has no slot. */
COLD static bool take_error(struct ofi_endpoint *endpoint)
{
    /* A newer library may write a longer entry. */
    union {
        struct fi_cq_err_entry entry;
        char room[2 * sizeof(struct fi_cq_err_entry)];
    } error = {.room = {0}};
    if (fi_cq_readerr(endpoint->completions, &error.entry, 0) != 1)
        return false;
    note_failure(endpoint, error.entry.err);
    if (error.entry.op_context)
        complete(endpoint, error.entry.op_context, 0, false);
    return true;
}

bool ofi_poll(struct ofi_endpoint *endpoint)
{
    struct fi_cq_msg_entry entries[COMPLETIONS_PER_POLL];
    replace_spent(endpoint, NULL);
    ssize_t count = fi_cq_read(endpoint->completions, entries, COUNT_OF(entries));
    for (ssize_t i = 0; i < count; i++)
        complete(endpoint, entries[i].op_context, entries[i].len, true);
    bool moved = count > 0 || (count == -FI_EAVAIL && take_error(endpoint));
    if (UNLIKELY(!list_is_empty(&endpoint->backlog)))
        moved |= retry_backlog(endpoint);
    return moved;
}

bool ofi_arm(struct ofi_endpoint *endpoint)
{
    struct fid *queue = &endpoint->completions->fid;
    return endpoint->facts.descriptor < 0 || fi_trywait(endpoint->fabric, &queue, 1) != -FI_EAGAIN;
}

bool ofi_has_backlog(const struct ofi_endpoint *endpoint)
{
    return atomic_load(&endpoint->has_backlog);
}

bool ofi_is_refusing(const struct ofi_endpoint *endpoint, uint32_t peer)
{
    return endpoint->peers[peer].queued > 0 && endpoint->transmissions == 0;
}
