/* The helper's check of a request. The input's first byte gives the number of descriptors, and says
 * whether the version is to be put right. What passes must be safe to act on. */
#include "base/passing.h"
#include "reflex/request.h"

#include <stdlib.h>
#include <string.h>

static bool shape_fits_maps(const struct reflex_shape *shape)
{
    uint64_t ranks = shape->rank_count;
    return ranks > 0 && ranks <= UINT16_MAX && ranks * shape->peer_count <= UINT32_MAX &&
           ranks * shape->chunks_per_rank <= UINT32_MAX &&
           shape->interface_count <= COUNT_OF(shape->interfaces);
}

static bool is_safe(const struct helper_request *request, size_t length, int descriptor_count)
{
    size_t body = length - offsetof(struct helper_request, shape);
    switch (request->kind) {
    case HELPER_CHUNKS:
        return request->number <= PASSING_MAX_DESCRIPTORS;
    case HELPER_LOAD:
        return body == sizeof request->shape && shape_fits_maps(&request->shape);
    case HELPER_PEERS:
        return request->number > 0 && body / sizeof *request->peers == request->number;
    case HELPER_MEMBER:
        return descriptor_count == FLOWS;
    default:
        return request->kind == HELPER_PROBE || request->kind == HELPER_SWEEP;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct helper_request request;
    if (size < 1)
        return 0;
    size_t kept = data[0] & 0x80 ? sizeof request.version : 0;
    size_t length = MIN(kept + size - 1, sizeof request);
    int descriptor_count = data[0] % PASSING_MAX_DESCRIPTORS;
    request_begin(&request, HELPER_PROBE, 0);
    memcpy((char *)&request + kept, data + 1, length - kept);
    struct error error;
    if (request_is_sound(&request, length, descriptor_count, &error) &&
        !is_safe(&request, length, descriptor_count))
        abort();
    return 0;
}
