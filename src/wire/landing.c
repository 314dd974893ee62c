/* Landings: private buffers that a stream may address until their last byte has come. Flows apply
 * each frame once, so counting bytes tells when that is, and a landing's number is safe to reuse.
 */
#include "wire/channel.h"

enum {
    MAX_LANDINGS = 1 << (ADDRESS_OFFSET_BITS - WIRE_LANDING_OFFSET_BITS)
};

static size_t landing_number(uint64_t address)
{
    return address_offset(address) >> WIRE_LANDING_OFFSET_BITS;
}

bool wire_open_landing(struct wire *wire, struct ledger *ledger, uint32_t peer, void *buffer,
                       size_t length, struct completion *landed, uint64_t *address)
{
    if (wire->landing_count == MAX_LANDINGS)
        return false;
    if (!wire->landings)
        wire->landings = allocate(MAX_LANDINGS, sizeof(struct landing *));
    while (wire->landings[wire->next_landing])
        wire->next_landing = (wire->next_landing + 1) % MAX_LANDINGS;

    struct landing *landing = allocate(1, sizeof *landing);
    ledger_enter(ledger, &landing->entry, peer, landed);
    landing->buffer = buffer;
    landing->length = landing->missing = length;
    wire->landings[wire->next_landing] = landing;
    wire->landing_count++;
    wire_count_unfinished(wire, +1);
    *address =
        address_make(REGION_LANDINGS, (uint64_t)wire->next_landing << WIRE_LANDING_OFFSET_BITS);
    return true;
}

char *landing_find(const struct wire *wire, uint64_t address, size_t bytes)
{
    struct landing *landing = wire->landings ? wire->landings[landing_number(address)] : NULL;
    size_t offset = address % WIRE_MAX_LANDING_BYTES;
    if (!landing || bytes > landing->missing || offset + bytes > landing->length)
        return NULL;
    return landing->buffer + offset;
}

void landing_fill(struct wire *wire, uint64_t address, size_t bytes)
{
    struct landing **landing = &wire->landings[landing_number(address)];
    (*landing)->missing -= bytes;
    if ((*landing)->missing > 0)
        return;
    ledger_settle(&(*landing)->entry);
    free(*landing);
    *landing = NULL;
    wire->landing_count--;
    wire_count_unfinished(wire, -1);
}

void landings_destroy(struct wire *wire)
{
    for (size_t i = 0; wire->landing_count > 0; i++) {
        wire->landing_count -= wire->landings[i] != NULL;
        free(wire->landings[i]);
    }
    free(wire->landings);
    wire->landings = NULL;
}
