/* A libfabric.so.1 with one provider, which makes every demand that a hardware provider's manual
 * does and aborts when one is not met. The real library's tcp;ofi_rxm does the work.
 *
 *   STRICT_NAME   what the provider is called
 *   STRICT_KIND   any of these words:
 *     messages      it has no RMA and no atomics
 *     iwarp         a write completes before it is placed, unless a read follows
 *     stingy        it registers no more than a megabyte at once
 *     mute          it delivers nothing
 *     lapsing       once the job has started, the second endpoint takes nothing
 *     broken        its domain does not open */
#include "base/clock.h"
#include "base/list.h"

#include <dlfcn.h>
#include <errno.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define DEMAND(condition) ((condition) ? (void)0 : refuse(__func__, #condition))
#define REAL(name) ((__typeof__(&(name)))dlsym(real_library, #name))

#define MODES FI_CONTEXT2
#define MEMORY_MODES                                                                               \
    (FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT)

enum {
    INJECT_BYTES = 40,
    LONGEST_BYTES = 150000,
    QUEUE_DEPTH = 12,
    POSTS_PER_REFUSAL = 7,
    KEYS_AT_START = 2,
    SCRIBBLE = 0xa5,
    ADDRESS_BITS = 48, /* A key holds its region's address, and above that the real key. */
};

static const uint64_t write_delay_ns = 300 * MICROSECOND_NS;
static const char real_provider[] = "tcp;ofi_rxm";

/* A domain with its endpoint and its queue. Its user must not call in from two threads at once. */
struct side {
    struct fid_domain *domain;
    struct fid_ep *endpoint;
    struct fid_cq *queue;
    struct list regions, pending, held;
    unsigned posts, transmissions, writes, keys;
    _Atomic bool is_entered;
    bool is_refusing; /* Until the next poll. */
};

struct region {
    struct fid_mr outer;
    struct list link;
    struct side *side;
    struct fid_mr *inner;
    const char *start;
    size_t bytes;
    uint64_t access;
    bool is_bound, is_enabled, is_locked;
};

struct pending {
    struct list link;
    void *context;
    bool is_transmission;
};

/* A write that later operations are allowed to pass. */
struct held {
    struct list link;
    uint64_t due_ns;
    struct fi_msg_rma message;
    struct fi_rma_iov remote;
    struct iovec local;
    void *early_context; /* Whose completion is yet to be reported, ahead of the write. */
    char copy[];
};

static void *real_library;
static struct side sides[8];
static int side_count;
static struct fi_ops_fabric real_fabric, strict_fabric;
static struct fi_ops_domain real_domain, strict_domain;
static struct fi_ops_msg real_messages;
static struct fi_ops_rma real_rma;
static struct fi_ops_atomic real_atomics, strict_atomics;
static struct fi_ops_cq real_queue, strict_queue;
static struct fi_ops_mr real_memory;

static _Noreturn void refuse(const char *function, const char *condition)
{
    fprintf(stderr, "strict libfabric: %s demands %s\n", function, condition);
    abort();
}

__attribute__((constructor)) static void load_real_library(void)
{
    real_library = dlopen(REAL_LIBFABRIC, RTLD_NOW | RTLD_LOCAL);
    DEMAND(real_library);
}

static bool is(const char *kind)
{
    const char *kinds = getenv("STRICT_KIND");
    return kinds && strstr(kinds, kind);
}

static struct side *enter(const void *object)
{
    struct side *side = sides;
    while (object != side->domain && object != side->endpoint && object != side->queue)
        DEMAND(++side < sides + side_count);
    bool has_one_caller = !atomic_exchange(&side->is_entered, true);
    DEMAND(has_one_caller);
    return side;
}

static ssize_t leave(struct side *side, ssize_t result)
{
    side->is_entered = false;
    return result;
}

/* Memory */

static bool is_readable(const char *start, size_t bytes)
{
    char byte;
    bool is = true;
    for (size_t at = 0; is && at < bytes; at += (size_t)sysconf(_SC_PAGESIZE))
        is = process_vm_readv(getpid(), &(struct iovec){&byte, 1}, 1,
                              &(struct iovec){(char *)start + at, 1}, 1, 0) == 1 ||
             errno != EFAULT;
    return is;
}

static bool is_resident(const char *start, size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    unsigned char flag = 1;
    for (const char *at = start - (uintptr_t)start % page; flag & 1 && at < start + bytes;
         at += page)
        DEMAND(mincore((void *)at, page, &flag) == 0);
    return flag & 1;
}

static int close_region(struct fid *fid)
{
    struct region *region = CONTAINER_OF(fid, struct region, outer.fid);
    struct side *side = enter(region->side->domain);
    bool has_kept_its_pages = !region->is_locked || is_resident(region->start, region->bytes);
    DEMAND(has_kept_its_pages);
    int result = fi_close(&region->inner->fid);
    list_remove(&region->link);
    free(region);
    return (int)leave(side, result);
}

static int bind_region(struct fid *fid, struct fid *endpoint, uint64_t flags)
{
    struct region *region = CONTAINER_OF(fid, struct region, outer.fid);
    DEMAND(endpoint == &region->side->endpoint->fid && flags == 0);
    region->is_bound = true;
    return 0;
}

/* Only now has it a key and a descriptor. */
static int enable_region(struct fid *fid, int command, void *argument)
{
    struct region *region = CONTAINER_OF(fid, struct region, outer.fid);
    DEMAND(command == FI_ENABLE && !argument && region->is_bound);
    region->outer.key = fi_mr_key(region->inner) << ADDRESS_BITS | (uintptr_t)region->start;
    region->outer.mem_desc = region;
    region->is_enabled = true;
    return 0;
}

static int open_region(struct fid *domain, const void *start, size_t bytes, uint64_t access,
                       uint64_t offset, uint64_t ignored_key, uint64_t flags, struct fid_mr **outer,
                       void *context)
{
    static struct fi_ops operations = {.size = sizeof operations,
                                       .close = close_region,
                                       .bind = bind_region,
                                       .control = enable_region};
    (void)ignored_key;
    DEMAND(bytes > 0 && offset == 0 && (uintptr_t)start >> ADDRESS_BITS == 0);
    if (is("stingy") && bytes > MIB)
        return -FI_ENOMEM;
    struct side *side = enter(domain);
    struct region *region = calloc(1, sizeof *region);
    *region = (struct region){.outer = {.fid = {.ops = &operations}, .key = FI_KEY_NOTAVAIL},
                              .side = side,
                              .start = start,
                              .bytes = bytes,
                              .access = access};
    /* Every page must exist. Locked ones cannot leave unless they are thrown away. */
    DEMAND(is_readable(start, bytes));
    region->is_locked = mlock(start, bytes) == 0 && is_resident(start, bytes);
    int result = -FI_ENOKEY;
    while (result == -FI_ENOKEY)
        result = real_memory.reg(domain, start, bytes, access, 0, (uint16_t)++side->keys, flags,
                                 &region->inner, context);
    DEMAND(result == 0);
    list_append(&side->regions, &region->link);
    *outer = &region->outer;
    return (int)leave(side, 0);
}

static bool is_registered(struct side *side, const void *descriptor, const char *start,
                          size_t bytes, uint64_t access)
{
    LIST_EACH (struct region, region, &side->regions, link)
        if (region == descriptor)
            return region->is_enabled && region->access & access && start >= region->start &&
                   start + bytes <= region->start + region->bytes;
    return false;
}

/* Peers name memory by its virtual address, and the real provider by an offset. */
static struct fi_rma_iov translate(uint64_t address, size_t bytes, uint64_t key)
{
    uint64_t start = key % (UINT64_C(1) << ADDRESS_BITS);
    bool is_virtual_address = key != FI_KEY_NOTAVAIL && address >= start;
    DEMAND(is_virtual_address && bytes <= LONGEST_BYTES);
    return (struct fi_rma_iov){address - start, bytes, key >> ADDRESS_BITS};
}

/* Operations */

static bool is_full(struct side *side)
{
    side->is_refusing |= ++side->posts % POSTS_PER_REFUSAL == 0;
    return side->is_refusing || (side == &sides[1] && side->keys > KEYS_AT_START && is("lapsing"));
}

/* The context is the provider's until the operation completes. */
static ssize_t posted(struct side *side, ssize_t result, void *context, bool is_transmission)
{
    if (result != 0)
        return leave(side, result);
    DEMAND(context);
    LIST_EACH (struct pending, other, &side->pending, link)
        DEMAND(other->context != context);
    struct pending *pending = malloc(sizeof *pending);
    *pending = (struct pending){.context = memset(context, SCRIBBLE, sizeof(struct fi_context2)),
                                .is_transmission = is_transmission};
    list_append(&side->pending, &pending->link);
    side->transmissions += is_transmission;
    DEMAND(side->transmissions <= QUEUE_DEPTH);
    return leave(side, 0);
}

/* Returns false for the context of a write that has been reported already. */
static bool completed(struct side *side, void *context)
{
    LIST_EACH (struct pending, pending, &side->pending, link) {
        if (pending->context != context)
            continue;
        for (size_t i = 0; i < sizeof(struct fi_context2); i++)
            DEMAND(((unsigned char *)context)[i] == SCRIBBLE);
        side->transmissions -= pending->is_transmission;
        list_remove(&pending->link);
        free(pending);
        return true;
    }
    free(context);
    return false;
}

static ssize_t receive(struct fid_ep *endpoint, void *buffer, size_t bytes, void *descriptor,
                       fi_addr_t peer, void *context)
{
    struct side *side = enter(endpoint);
    DEMAND(is_registered(side, descriptor, buffer, bytes, FI_RECV));
    ssize_t result = is_full(side)
                         ? -FI_EAGAIN
                         : real_messages.recv(endpoint, buffer, bytes, NULL, peer, context);
    return posted(side, result, context, false);
}

static ssize_t send_message(struct fid_ep *endpoint, const void *buffer, size_t bytes,
                            void *descriptor, fi_addr_t peer, void *context)
{
    struct side *side = enter(endpoint);
    DEMAND(is_registered(side, descriptor, buffer, bytes, FI_SEND) && bytes <= LONGEST_BYTES);
    ssize_t result = is_full(side) || is("mute")
                         ? -FI_EAGAIN
                         : real_messages.send(endpoint, buffer, bytes, NULL, peer, context);
    return posted(side, result, context, true);
}

static ssize_t inject(struct fid_ep *endpoint, const void *buffer, size_t bytes, fi_addr_t peer)
{
    struct side *side = enter(endpoint);
    DEMAND(bytes <= INJECT_BYTES);
    return leave(side, is_full(side) || is("mute")
                           ? -FI_EAGAIN
                           : real_messages.inject(endpoint, buffer, bytes, peer));
}

/* Returns whether it has let go of all that were due. */
static bool release_writes(struct side *side, uint64_t now_ns)
{
    LIST_EACH (struct held, held, &side->held, link) {
        if (held->due_ns > now_ns || held->early_context)
            continue;
        if (real_rma.writemsg(side->endpoint, &held->message,
                              FI_COMPLETION | FI_DELIVERY_COMPLETE) != 0)
            return false;
        list_remove(&held->link);
        if (held->message.context != held)
            free(held);
    }
    return true;
}

static ssize_t write_memory(struct fid_ep *endpoint, const struct fi_msg_rma *message,
                            uint64_t flags)
{
    struct side *side = enter(endpoint);
    struct iovec local = *message->msg_iov;
    DEMAND(message->iov_count == 1 && message->rma_iov_count == 1 && flags & FI_DELIVERY_COMPLETE);
    DEMAND(is_registered(side, *message->desc, local.iov_base, local.iov_len, FI_WRITE));
    if (is_full(side))
        return leave(side, -FI_EAGAIN);
    struct held *held = malloc(sizeof *held + local.iov_len);
    *held = (struct held){
        .due_ns = clock_now_ns() + (side->writes++ % 2 ? 0 : write_delay_ns),
        .message = {&held->local, NULL, 1, message->addr, &held->remote, 1, message->context, 0},
        .remote = translate(message->rma_iov->addr, local.iov_len, message->rma_iov->key),
        .local = local};
    if (is("iwarp")) {
        held->local.iov_base = memcpy(held->copy, local.iov_base, local.iov_len);
        held->due_ns += SECOND_NS;
        held->early_context = message->context;
        held->message.context = held;
    }
    list_append(&side->held, &held->link);
    return posted(side, 0, message->context, true);
}

static ssize_t read_memory(struct fid_ep *endpoint, const struct fi_msg_rma *message,
                           uint64_t flags)
{
    struct side *side = enter(endpoint);
    const struct iovec *local = message->msg_iov;
    DEMAND(message->iov_count == 1 && message->rma_iov_count == 1);
    DEMAND(is_registered(side, *message->desc, local->iov_base, local->iov_len, FI_READ));
    struct fi_rma_iov remote =
        translate(message->rma_iov->addr, local->iov_len, message->rma_iov->key);
    struct fi_msg_rma real = {local, NULL, 1, message->addr, &remote, 1, message->context, 0};
    bool must_wait = is_full(side) || (is("iwarp") && !release_writes(side, NEVER_NS));
    return posted(side, must_wait ? -FI_EAGAIN : real_rma.readmsg(endpoint, &real, flags),
                  message->context, true);
}

static size_t width_of(enum fi_datatype type)
{
    DEMAND(type == FI_UINT32 || type == FI_UINT64);
    return type == FI_UINT32 ? sizeof(uint32_t) : sizeof(uint64_t);
}

/* With no expected value it is a plain fetch. */
static ssize_t compare(struct fid_ep *endpoint, const void *operand, size_t count,
                       void *operand_descriptor, const void *expected, void *expected_descriptor,
                       void *result, void *result_descriptor, fi_addr_t peer, uint64_t address,
                       uint64_t key, enum fi_datatype type, enum fi_op operation, void *context)
{
    struct side *side = enter(endpoint);
    size_t bytes = width_of(type);
    DEMAND(count == 1 && address % bytes == 0);
    DEMAND(is_registered(side, operand_descriptor, operand, bytes, FI_WRITE));
    DEMAND(!expected || is_registered(side, expected_descriptor, expected, bytes, FI_WRITE));
    DEMAND(is_registered(side, result_descriptor, result, bytes, FI_READ));
    struct fi_rma_iov word = translate(address, bytes, key);
    ssize_t outcome =
        is_full(side) ? -FI_EAGAIN
        : expected
            ? real_atomics.compwrite(endpoint, operand, 1, NULL, expected, NULL, result, NULL, peer,
                                     word.addr, word.key, type, operation, context)
            : real_atomics.readwrite(endpoint, operand, 1, NULL, result, NULL, peer, word.addr,
                                     word.key, type, operation, context);
    return posted(side, outcome, context, true);
}

static ssize_t fetch(struct fid_ep *endpoint, const void *operand, size_t count,
                     void *operand_descriptor, void *result, void *result_descriptor,
                     fi_addr_t peer, uint64_t address, uint64_t key, enum fi_datatype type,
                     enum fi_op operation, void *context)
{
    return compare(endpoint, operand, count, operand_descriptor, NULL, NULL, result,
                   result_descriptor, peer, address, key, type, operation, context);
}

static ssize_t read_completion(struct fid_cq *queue, void *entries, size_t room)
{
    struct side *side = enter(queue);
    struct fi_cq_msg_entry *entry = entries;
    DEMAND(room > 0);
    side->is_refusing = false;
    release_writes(side, clock_now_ns());
    LIST_EACH (struct held, held, &side->held, link) {
        if (!held->early_context)
            continue;
        *entry = (struct fi_cq_msg_entry){.op_context = held->early_context};
        held->early_context = NULL;
        return leave(side, completed(side, entry->op_context));
    }
    ssize_t count = real_queue.read(queue, entry, 1);
    while (count == 1 && !completed(side, entry->op_context))
        count = real_queue.read(queue, entry, 1);
    return leave(side, count);
}

static ssize_t read_error(struct fid_cq *queue, struct fi_cq_err_entry *entry, uint64_t flags)
{
    struct side *side = enter(queue);
    ssize_t count = real_queue.readerr(queue, entry, flags);
    if (count == 1 && entry->op_context && !completed(side, entry->op_context))
        entry->op_context = NULL;
    return leave(side, count);
}

/* Objects. Calls that are not replaced here are absent, so that an unchecked one cannot be made. */

static struct fi_info *make_real(const struct fi_info *info)
{
    struct fi_info *real = REAL(fi_dupinfo)(info);
    free(real->fabric_attr->prov_name);
    real->fabric_attr->prov_name = strdup(real_provider);
    real->mode = real->tx_attr->mode = real->rx_attr->mode = 0;
    real->domain_attr->mr_mode = 0;
    return real;
}

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **endpoint,
                         void *context)
{
    static struct fi_ops_msg messages = {.recv = receive, .send = send_message, .inject = inject};
    static struct fi_ops_rma rma = {.readmsg = read_memory, .writemsg = write_memory};
    struct side *side = enter(domain);
    struct fi_info *real = make_real(info);
    int result = real_domain.endpoint(domain, real, endpoint, context);
    REAL(fi_freeinfo)(real);
    DEMAND(result == 0);
    side->endpoint = *endpoint;
    real_messages = *side->endpoint->msg;
    real_rma = *side->endpoint->rma;
    side->endpoint->msg = &messages;
    side->endpoint->rma = info->caps & FI_RMA ? &rma : NULL;
    if (info->caps & FI_ATOMIC) {
        real_atomics = *side->endpoint->atomic;
        strict_atomics = (struct fi_ops_atomic){.readwrite = fetch,
                                                .compwrite = compare,
                                                .readwritevalid = real_atomics.readwritevalid,
                                                .compwritevalid = real_atomics.compwritevalid};
    }
    side->endpoint->atomic = info->caps & FI_ATOMIC ? &strict_atomics : NULL;
    return (int)leave(side, 0);
}

static int open_queue(struct fid_domain *domain, struct fi_cq_attr *attributes,
                      struct fid_cq **queue, void *context)
{
    struct side *side = enter(domain);
    DEMAND(attributes->format == FI_CQ_FORMAT_MSG);
    DEMAND(real_domain.cq_open(domain, attributes, queue, context) == 0);
    side->queue = *queue;
    real_queue = strict_queue = *side->queue->ops;
    strict_queue.read = read_completion;
    strict_queue.readerr = read_error;
    side->queue->ops = &strict_queue;
    return (int)leave(side, 0);
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain,
                       void *context)
{
    static struct fi_ops_mr memory = {.size = sizeof memory, .reg = open_region};
    if (is("broken"))
        return -FI_ENODEV;
    DEMAND(side_count < (int)COUNT_OF(sides));
    struct fi_info *real = make_real(info);
    DEMAND(real_fabric.domain(fabric, real, domain, context) == 0);
    REAL(fi_freeinfo)(real);
    struct side *side = &sides[side_count++];
    side->domain = *domain;
    list_init(&side->regions);
    list_init(&side->pending);
    list_init(&side->held);
    real_memory = *side->domain->mr;
    real_domain = strict_domain = *side->domain->ops;
    strict_domain.endpoint = open_endpoint;
    strict_domain.cq_open = open_queue;
    side->domain->ops = &strict_domain;
    side->domain->mr = &memory;
    return 0;
}

static int try_wait(struct fid_fabric *fabric, struct fid **queues, int count)
{
    struct side *side = enter(*queues);
    bool is_holding = !list_is_empty(&side->held);
    leave(side, 0); /* The real one polls. */
    side->queue->ops = &real_queue;
    int result = is_holding ? -FI_EAGAIN : real_fabric.trywait(fabric, queues, count);
    side->queue->ops = &strict_queue;
    return result;
}

EXPORT int fi_fabric(struct fi_fabric_attr *attributes, struct fid_fabric **fabric, void *context)
{
    struct fi_fabric_attr real = *attributes;
    real.prov_name = (char *)real_provider;
    DEMAND(REAL(fi_fabric)(&real, fabric, context) == 0);
    real_fabric = strict_fabric = *(*fabric)->ops;
    strict_fabric.domain = open_domain;
    strict_fabric.trywait = try_wait;
    (*fabric)->ops = &strict_fabric;
    return 0;
}

static void make_strict(struct fi_info *info, const char *name)
{
    free(info->fabric_attr->prov_name);
    info->fabric_attr->prov_name = strdup(name);
    info->mode = info->tx_attr->mode = info->rx_attr->mode = MODES;
    info->domain_attr->mr_mode = MEMORY_MODES;
    info->tx_attr->inject_size = INJECT_BYTES;
    info->tx_attr->size = QUEUE_DEPTH;
    info->ep_attr->max_msg_size = LONGEST_BYTES;
}

EXPORT int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                      const struct fi_info *hints, struct fi_info **info)
{
    const char *name = getenv("STRICT_NAME");
    const char *wanted = hints->fabric_attr->prov_name;
    DEMAND(name && (hints->mode & MODES) == MODES);
    DEMAND((hints->domain_attr->mr_mode & MEMORY_MODES) == MEMORY_MODES);
    DEMAND(hints->tx_attr->msg_order & FI_ORDER_SAS);
    if ((wanted && strncmp(name, wanted, strlen(wanted)) != 0) ||
        (is("messages") && hints->caps != FI_MSG))
        return -FI_ENODATA;
    struct fi_info *real = make_real(hints);
    int result = REAL(fi_getinfo)(version, node, service, flags, real, info);
    REAL(fi_freeinfo)(real);
    for (struct fi_info *offer = result == 0 ? *info : NULL; offer; offer = offer->next)
        make_strict(offer, name);
    return result;
}

EXPORT uint32_t fi_version(void)
{
    return REAL(fi_version)();
}

EXPORT struct fi_info *fi_dupinfo(const struct fi_info *info)
{
    return REAL(fi_dupinfo)(info);
}

EXPORT void fi_freeinfo(struct fi_info *info)
{
    REAL(fi_freeinfo)(info);
}

EXPORT const char *fi_strerror(int errnum)
{
    return REAL(fi_strerror)(errnum);
}
