/* The network is not built yet: a job that needs it fails and says so. */
#include "core/network.h"

#include "base/clock.h"
#include "core/carrier.h"
#include "core/engine.h"
#include "core/rma.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define UNBUILT                                                                                    \
    {                                                                                              \
        fatal(__func__, "the UDP path is not built yet");                                          \
    }

struct rma_context {
    int unused;
} rma_default_context;

bool network_open(const struct network_host *here, uint16_t ports[JOB_PORTS_PER_RANK],
                  struct error *error)
{
    return true;
}
bool network_start(struct error *error)
{
    return engine.neighbour_count == engine.size ||
           error_set(error, "the UDP path is not built yet");
}
bool network_expects_reflex(void)
{
    return false;
}
int network_create_chunk(void)
{
    return -1;
}
size_t network_heap_chunk_budget(void)
{
    return 0;
}
void network_add_chunks(enum region_id region, size_t first, const struct parcel *chunks)
{
}
void network_expose(enum region_id region, char *base, size_t bytes)
{
}
void network_disown(void)
{
}
void network_describe_paths(FILE *out)
{
    fputs(" reflex=off", out);
}
void network_describe_counters(FILE *out)
{
}
void carrier_set_receiver(void (*receive)(int rank, const void *bytes, size_t length))
{
}
struct rma_context *rma_context_create(void)
{
    return allocate(1, sizeof(struct rma_context));
}
void rma_context_destroy(struct rma_context *context)
{
    rma_quiet(context, RMA_ALL_RANKS);
    __builtin_free(context);
}
bool network_progress(uint64_t now_ns, bool thorough) UNBUILT
    void network_flush(bool late) UNBUILT uint64_t network_deadline_ns(void) UNBUILT
    bool network_is_streaming(void) UNBUILT
    void network_descriptors(int descriptors[NETWORK_DESCRIPTORS]) UNBUILT
    void network_watch(const void *memory, size_t bytes) UNBUILT void network_unwatch(void) UNBUILT
    bool network_watch_for_thread(bool watching) UNBUILT
    int network_guard_descriptor(void) UNBUILT uint64_t network_guard(uint64_t now_ns) UNBUILT
    void network_set_guarding(bool guarding) UNBUILT void network_send_exit(int status) UNBUILT
    bool network_exit_is_delivered(void) UNBUILT bool network_is_drained(void) UNBUILT
    void rma_network_put(struct rma_context *context, int rank, uint64_t address,
                         const void *source, size_t length, enum rma_return when) UNBUILT
    void rma_network_get(struct rma_context *context, int rank, uint64_t address, void *destination,
                         size_t length, enum rma_return when) UNBUILT
    void rma_network_atomic(struct rma_context *context, int rank, uint64_t address,
                            const struct atomic *atomic, void *result, enum rma_return when) UNBUILT
    void rma_network_put_signal(struct rma_context *context, int rank, uint64_t address,
                                const void *source, size_t length, uint64_t signal_address,
                                const struct atomic *update, enum rma_return when) UNBUILT
    void rma_network_fence(struct rma_context *context) UNBUILT
    void rma_network_quiet(struct rma_context *context, int rank) UNBUILT
    void carrier_send(int rank, const void *head, size_t head_length, const void *body,
                      size_t body_length, bool prompt) UNBUILT
    bool carrier_open_landing(void *buffer, size_t length, struct completion *landed,
                              uint64_t *address) UNBUILT
    void carrier_stream(int rank, uint64_t address, const void *source, size_t length,
                        struct completion *delivered) UNBUILT
