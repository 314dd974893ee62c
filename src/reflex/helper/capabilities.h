/* The helper's file only permits its capabilities. It raises each set for the work that needs it.
 */
#pragma once

#include "reflex/request.h"

#include <linux/capability.h>

#define CAPABILITY(name) (UINT64_C(1) << (name))
#define CAPABILITIES_TO_LOAD                                                                       \
    (CAPABILITY(CAP_BPF) | CAPABILITY(CAP_PERFMON) | CAPABILITY(CAP_NET_ADMIN))

/* The kernel lists its maps to nobody with less. */
#define CAPABILITIES_TO_COUNT CAPABILITY(CAP_SYS_ADMIN)

#define CAPABILITIES_OF_HELPER (CAPABILITIES_TO_LOAD | CAPABILITIES_TO_COUNT)

/* Where a file's capabilities are kept. */
#define CAPABILITIES_ATTRIBUTE "security.capability"

/* Makes these the effective ones, and gives up for good all that are not `kept`. */
bool capabilities_set(uint64_t effective, uint64_t kept);

/* Raises those to load with, or says why the helper has none that count. */
enum helper_verdict capabilities_take(struct error *error);
