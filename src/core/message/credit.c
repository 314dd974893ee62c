/* The limits of credit, and its way back to the sender. */
#include "core/engine.h"
#include "core/message/path.h"
#include "core/message/state.h"
#include "core/message/transfer.h"

/* Each rank may use an equal share of the budget, within limits. A neighbour's short messages must
 * also fit a ring; a long one is sent only if it does. */
#define BUDGET_BYTES (32 * MIB)
#define LEAST_BYTES (32 * KIB)
#define MOST_BYTES MIB
#define MOST_NEIGHBOUR_BYTES (256 * KIB)
#define GUEST_BYTES MOST_NEIGHBOUR_BYTES /* Both ends must agree, whatever their jobs' sizes. */

static unsigned share_of_budget(size_t most_bytes)
{
    return (unsigned)CLAMP(BUDGET_BYTES / (size_t)engine.size, LEAST_BYTES, most_bytes) /
           CREDIT_UNIT_BYTES;
}

static unsigned largest_limit;

void credit_start(void)
{
    messages.peers = engine_table_by_peer(sizeof *messages.peers);
    messages.least_limit = share_of_budget(MOST_NEIGHBOUR_BYTES);
    largest_limit = share_of_budget(MOST_BYTES);
}

static unsigned limit_of(int rank, enum account_kind kind)
{
    if (engine_is_guest(rank))
        return GUEST_BYTES / CREDIT_UNIT_BYTES;
    bool must_fit_ring = kind == ACCOUNT_SHORT && engine.neighbour_index[rank] >= 0;
    return must_fit_ring ? messages.least_limit : largest_limit;
}

bool credit_spend(int rank, enum account_kind kind, size_t bytes)
{
    return credit_spend_up_to(limit_of(rank, kind), rank, kind, bytes);
}

void credit_settle(int rank, enum account_kind kind)
{
    struct account *account = &messages.peers[rank].accounts[kind];
    if (account->owed < limit_of(rank, kind) / CREDIT_RETURN_DIVISOR)
        return;
    struct packet_control packet = {.kind = PACKET_CREDIT, .offset = kind, .bytes = account->owed};
    account->owed = 0;
    path_send_at_leisure(rank, &packet, sizeof packet);
}

void credit_take_back(int rank, uint64_t kind, uint64_t units)
{
    if (kind >= ACCOUNTS || units > messages.peers[rank].accounts[kind].spent)
        packet_reject(rank);
    messages.peers[rank].accounts[kind].spent -= (uint16_t)units;
}
