/* What the files that call libfabric share. */
#pragma once

#include "base/list.h"
#include "ofi/endpoint.h"
#include "wire/format.h"

#include <rdma/fi_atomic.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

enum {
    MOST_RECEIVES = 32,
    MOST_TRANSMISSIONS = 256, /* With the receives, all that the completion queue must hold. */
};

/* The functions that libfabric exports. All others are reached through its objects. */
struct libfabric {
    __typeof__(fi_version) *version;
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_strerror) *strerror;
};

extern INTERNAL struct libfabric libfabric;

struct provider {
    struct fi_info *info;
    bool pins_memory;
    bool wakes_sleepers;  /* Its descriptor tells of all that needs a poll. */
    bool completes_early; /* A write that it calls delivered may still be on its way. */
};

/* provider.c: loads the library, and chooses. */
bool provider_choose(const struct ofi_wish *wish, struct provider *provider, struct error *error);

struct ofi_memory {
    struct list link;
    struct fid_mr *region;
    void *descriptor;
};

enum errand {
    ERRAND_RECEIVE,
    ERRAND_SEND,
    ERRAND_ACCESS,
};

/* One operation, with all that the provider may use until it completes. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the context must come first. */
struct slot {
    struct fi_context2 context; /* The provider's own, meanwhile. */
    struct list link;           /* While it is free or queued. */
    enum errand errand;
    struct ofi_access access; /* A packet has a peer and bytes. */
    bool is_bounced;          /* An access that goes through `bytes`. */
    void *own_descriptor;
    void *descriptor;
    struct iovec local;
    struct fi_rma_iov remote;
    alignas(CACHE_LINE_BYTES) char bytes[WIRE_MAX_PACKET_BYTES];
};

struct correspondent {
    fi_addr_t address;
    uint32_t queued;       /* Slots in the backlog. */
    uint32_t refused_pass; /* The last pass over the backlog in which it took no more. */
};

struct ofi_endpoint {
    struct ofi_facts facts;
    struct ofi_events events;
    struct provider provider;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_cq *completions;
    struct fid_ep *endpoint;
    struct list memories;

    uint32_t peer_count;
    struct correspondent *peers; /* One more stands for the receives. */
    size_t inject_bytes;
    bool has_lost_port; /* Opening failed because its address was taken. */
    size_t transmissions, most_transmissions;

    struct slab *slabs;
    struct list free_slots;
    struct slot *spent; /* A receive, which is posted again once its packet has had its effect. */
    struct list backlog;
    _Atomic bool has_backlog;
    uint32_t pass;
};

/* endpoint.c. Returns NULL if no more memory can be registered. */
struct slot *endpoint_take_slot(struct ofi_endpoint *endpoint);

/* traffic.c */
bool traffic_post_receives(struct ofi_endpoint *endpoint);
bool traffic_can_do_atomics(struct ofi_endpoint *endpoint);
