/* Keeps the reflex away from addresses that IPsec protects. It would answer in the clear: a
 * tunnel's packets come to the ingress again once they are decrypted, and what the reflex sends
 * meets no policy. */
#pragma once

#include "reflex/plan.h"

/* Fails if a policy would transform UDP from one of the addresses. It takes CAP_NET_ADMIN. */
bool ipsec_spares(const struct reflex_addresses *own, struct error *error);
