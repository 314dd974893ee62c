/* One reliable endpoint of libfabric. It carries packets, and reads, writes and updates the memory
 * that peers have registered. Whatever a provider demands of its callers is met behind this header,
 * and no call waits: what the provider cannot take yet is queued. The owner serializes all calls.
 */
#pragma once

#include "base/settings.h"
#include "wire/atomic.h"

#include <netinet/in.h>
#include <sys/uio.h>

enum {
    OFI_NAME_BYTES = 64
};

enum ofi_choice {
    OFI_HARDWARE,
    OFI_TCP,
    OFI_ANY, /* Hardware, or else TCP, or else whatever FI_PROVIDER names. */
};

struct ofi_wish {
    enum ofi_choice choice;
    bool wants_atomics;
    uint32_t peer_count;
    uint64_t job_key;
    struct port_range ports;
    struct in6_addr address; /* The device that has it is preferred. */
};

/* What the provider turned out to be. Peers must agree on the first two. */
struct ofi_traits {
    char provider[32];
    uint32_t address_format;
    uint32_t packet_bytes; /* The longest packet. */
    bool has_rma;
    bool has_atomics;
};

/* Called from inside ofi_poll, and after a failure from inside ofi_start. */
struct ofi_events {
    void *owner;
    void (*packet)(void *owner, const void *bytes, size_t length); /* 8-byte aligned. */
    void (*finished)(void *tag, bool succeeded);
};

struct ofi_endpoint;

/* Loads libfabric if need be. Returns NULL with the cause. */
struct ofi_endpoint *ofi_open(const struct ofi_wish *wish, struct ofi_events events,
                              struct error *error);
void ofi_close(struct ofi_endpoint *endpoint);

/* All constant but the last. */
struct ofi_facts {
    struct ofi_traits traits;
    char name[OFI_NAME_BYTES]; /* Its address, for peers to add. */
    char device[64];
    bool pins_memory; /* The pages of registered memory must never be replaced. */
    bool needs_local_memory;
    int descriptor; /* After ofi_arm, readable when ofi_poll has work. If -1, poll by the clock. */
    struct error last_failure;
};

const struct ofi_facts *ofi_facts(const struct ofi_endpoint *endpoint);

bool ofi_add_peer(struct ofi_endpoint *endpoint, uint32_t peer, const char name[OFI_NAME_BYTES],
                  struct error *error);

/* Sends a copy of one packet. One that the provider fails to deliver is lost. Returns false if
 * there is no room for it now. */
bool ofi_send(struct ofi_endpoint *endpoint, uint32_t peer, const struct iovec *pieces,
              unsigned piece_count);

/* Gives the provider its turn, and raises the events. Returns whether anything moved. */
bool ofi_poll(struct ofi_endpoint *endpoint);

/* Call before sleeping on the descriptor. Returns false if ofi_poll must come first. */
bool ofi_arm(struct ofi_endpoint *endpoint);

/* Whether something is queued, for which only the clock will bring a turn. Any thread may ask. */
bool ofi_has_backlog(const struct ofi_endpoint *endpoint);

/* Whether the provider takes nothing for a peer although it is idle, as when it cannot connect. */
bool ofi_is_refusing(const struct ofi_endpoint *endpoint, uint32_t peer);

/* How a peer names a byte of registered memory. Adding to the address names a later byte. */
struct ofi_place {
    uint64_t key;
    uint64_t address;
};

#define OFI_NOWHERE ((struct ofi_place){.address = UINT64_MAX})

static inline bool ofi_is_somewhere(struct ofi_place place)
{
    return place.address != OFI_NOWHERE.address;
}

enum ofi_use {
    OFI_AS_SOURCE = 1, /* Of this rank's writes. */
    OFI_AS_DESTINATION = 2,
    OFI_PEERS_READ = 4,
    OFI_PEERS_WRITE = 8,
    OFI_EVERY_USE = 15,
};

struct ofi_memory;

/* `uses` are those above. `place` may be NULL. Returns NULL if the provider refuses, as it does
 * past the limit of locked memory. */
struct ofi_memory *ofi_register(struct ofi_endpoint *endpoint, const void *start, size_t bytes,
                                unsigned uses, struct ofi_place *place);
void ofi_deregister(struct ofi_memory *memory);

enum ofi_action {
    OFI_WRITE, /* Finished when the bytes are in the peer's memory. */
    OFI_READ,
    OFI_ATOMIC,
};

struct ofi_access {
    enum ofi_action action;
    uint32_t peer;
    struct ofi_place place;
    void *local;               /* An atomic's is for the earlier value, and may be NULL. */
    struct ofi_memory *memory; /* Which holds `local`; or NULL, at the cost of a copy if needed. */
    size_t bytes;
    struct atomic atomic;
    void *tag;
};

/* Begins as much of an access as can be one operation, and returns how many bytes that is: 0 if
 * there is no room for it now. */
size_t ofi_start(struct ofi_endpoint *endpoint, const struct ofi_access *access);
