/* Stands in for the files that call libfabric, where its headers are missing. No endpoint opens, so
 * nothing else is ever called. */
#include "ofi/endpoint.h"

#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

struct ofi_endpoint *ofi_open(const struct ofi_wish *wish, struct ofi_events events,
                              struct error *error)
{
    error_set(error, "Sinew was built without the ofi path, which needs libfabric's headers");
    return NULL;
}

#define NEVER_CALLED(declaration)                                                                  \
    declaration                                                                                    \
    {                                                                                              \
        abort();                                                                                   \
    }

NEVER_CALLED(void ofi_close(struct ofi_endpoint *endpoint))
NEVER_CALLED(const struct ofi_facts *ofi_facts(const struct ofi_endpoint *endpoint))
NEVER_CALLED(bool ofi_add_peer(struct ofi_endpoint *endpoint, uint32_t peer,
                               const char name[OFI_NAME_BYTES], struct error *error))
NEVER_CALLED(bool ofi_send(struct ofi_endpoint *endpoint, uint32_t peer, const struct iovec *pieces,
                           unsigned piece_count))
NEVER_CALLED(bool ofi_poll(struct ofi_endpoint *endpoint))
NEVER_CALLED(bool ofi_arm(struct ofi_endpoint *endpoint))
NEVER_CALLED(bool ofi_has_backlog(const struct ofi_endpoint *endpoint))
NEVER_CALLED(bool ofi_is_refusing(const struct ofi_endpoint *endpoint, uint32_t peer))
NEVER_CALLED(struct ofi_memory *ofi_register(struct ofi_endpoint *endpoint, const void *start,
                                             size_t bytes, unsigned uses, struct ofi_place *place))
NEVER_CALLED(void ofi_deregister(struct ofi_memory *memory))
NEVER_CALLED(size_t ofi_start(struct ofi_endpoint *endpoint, const struct ofi_access *access))
/* NOLINTEND(misc-unused-parameters) */
