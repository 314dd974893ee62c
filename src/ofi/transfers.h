/* One lane's one-sided operations, done by the provider. They take the protocol's addresses, enter
 * the same ledgers, and count among the wire's unfinished work. What the target could not register
 * is left to the protocol. The lane's lock guards all of it, and its owner sends what the wire has
 * ready after each call. */
#pragma once

#include "ofi/endpoint.h"
#include "wire/wire.h"

#define OFI_COUNTERS(X)                                                                            \
    X(ofi_writes, "Writes that libfabric did to a peer's memory.")                                 \
    X(ofi_reads, "Reads that libfabric did of a peer's memory.")                                   \
    X(ofi_atomics, "Atomic operations that libfabric did.")                                        \
    X(ofi_unregistered, "Times that memory could not be registered.")

struct ofi_counters {
#define X(name, help) uint64_t name;
    OFI_COUNTERS(X)
#undef X
};

struct ofi_transfers;

/* Gives the place of its list of registered memory, which each peer must be told. `fail` hears of
 * an operation that will never finish. Returns NULL if the list cannot be registered. */
struct ofi_transfers *ofi_transfers_create(struct ofi_endpoint *endpoint, struct wire *wire,
                                           uint32_t peer_count, void (*fail)(uint32_t peer),
                                           struct ofi_place *list);

/* For transfers that were never used, after their endpoint has been closed. */
void ofi_transfers_destroy(struct ofi_transfers *transfers);

void ofi_transfers_add_peer(struct ofi_transfers *transfers, uint32_t peer, struct ofi_place list);

/* The endpoint's event of that name. */
void ofi_transfers_finished(void *tag, bool succeeded);

/* Call after the endpoint's poll and the wire's input. Returns whether any operation finished. */
bool ofi_transfers_advance(struct ofi_transfers *transfers);

/* Whether so many are unfinished that the caller should wait before it adds more. */
bool ofi_transfers_are_full(const struct ofi_transfers *transfers);

struct ofi_counters ofi_transfers_counters(const struct ofi_transfers *transfers);

/* Visits each peer on which an operation is unfinished. */
void ofi_transfers_each_debtor(const struct ofi_transfers *transfers, void (*visit)(int peer));

struct ofi_exposure;

/* Opens memory to peers, for good. Returns false if the part that is new could not be registered.
 */
bool ofi_expose(struct ofi_transfers *transfers, const struct ofi_exposure *exposure,
                struct error *error);

/* Who starts an operation, on whom, and how its end is told. Either pointer may be NULL. */
struct ofi_order {
    struct ledger *ledger;
    struct completion *completion;
    uint32_t peer;
    uint64_t address;
};

/* On the bulk lane. The buffer is in use until the end. An ordered write takes effect after all
 * earlier ones to that peer. */
void ofi_write(struct ofi_transfers *transfers, struct ofi_order order, const void *source,
               size_t length, bool ordered);
void ofi_read(struct ofi_transfers *transfers, struct ofi_order order, void *destination,
              size_t length);

/* On the bulk lane: the protocol's small put, which is copied, and then its update if there is one.
 * They take effect after all earlier writes to that peer. */
void ofi_follow(struct ofi_transfers *transfers, struct ofi_order order, const void *source,
                size_t length, uint64_t update_address, const struct atomic *update);

/* On the urgent lane. Those on one word take effect in order. `result` may be NULL. */
void ofi_atomic(struct ofi_transfers *transfers, struct ofi_order order,
                const struct atomic *atomic, void *result);

/* A private buffer that is open to one stream. */
struct ofi_landing {
    uint64_t address;       /* The protocol's landing. */
    struct ofi_place place; /* If this is somewhere, that landing takes only news of the end. */
};

/* As wire_open_landing. */
bool ofi_open_landing(struct ofi_transfers *transfers, void *buffer, size_t length,
                      struct completion *landed, struct ofi_landing *landing);

/* For a landing that has a place. */
void ofi_stream(struct ofi_transfers *transfers, uint32_t peer, const struct ofi_landing *landing,
                const void *source, size_t length, struct completion *delivered);
