/* Sets of hosts, written briefly. */
#pragma once

#include "cli/doctor/chart.h"
#include "cli/hosts.h"

/* Such as "node[01-16,20], gpu1", in the list's order. `is_member` is by place in the list. */
struct phrase names_of(const struct host_list *hosts, const bool *is_member);
