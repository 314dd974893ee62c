/* Composes and checks requests to the helper. */
#include "reflex/request.h"

#include "base/passing.h"
#include "reflex/version.h"

#include <string.h>

static const char own_version[STAMP_VERSION_BYTES] = REFLEX_VERSION;

void request_begin(struct helper_request *request, enum helper_request_kind kind, uint32_t number)
{
    memset(request, 0, sizeof *request);
    memcpy(request->version, own_version, sizeof own_version);
    request->kind = kind;
    request->number = number;
}

size_t request_bytes(const struct helper_request *request)
{
    size_t head = offsetof(struct helper_request, shape);
    if (request->kind == HELPER_PEERS)
        return head + request->number * sizeof *request->peers;
    return head + (request->kind == HELPER_LOAD ? sizeof request->shape : 0);
}

static bool number_suits_kind(const struct helper_request *request)
{
    switch (request->kind) {
    case HELPER_PROBE:
    case HELPER_SWEEP:
    case HELPER_LOAD:
        return request->number == 0;
    case HELPER_CHUNKS:
        return request->number >= 1 && request->number <= PASSING_MAX_DESCRIPTORS;
    case HELPER_PEERS:
        return request->number >= 1 && request->number <= HELPER_MAX_PEERS;
    case HELPER_MEMBER:
        return request->number < REFLEX_MAX_PEERS;
    default:
        return false;
    }
}

bool request_is_sound(const struct helper_request *request, size_t length, int descriptor_count,
                      struct error *error)
{
    if (length < offsetof(struct helper_request, shape))
        return error_set(error, "the request to the helper is too short");
    if (memcmp(request->version, own_version, sizeof own_version) != 0)
        return error_set(error, "the helper is of another version, %s", own_version);
    if (!number_suits_kind(request) || length != request_bytes(request) ||
        descriptor_count != (request->kind == HELPER_MEMBER ? FLOWS : 0))
        return error_set(error, "the request to the helper is malformed");
    return request->kind != HELPER_LOAD || reflex_shape_is_sound(&request->shape, error);
}
