/* Turns what every host has found about every other into findings about hosts. */
#pragma once

#include "cli/doctor/chart.h"
#include "cli/doctor/probing.h"
#include "cli/hosts.h"

struct pairs {
    const struct host_list *hosts;
    const struct calling_card *cards; /* By host. */
    const struct reach *reaches;      /* By host, then by the other. */
    json_t **charts;
};

/* `whole` gets a summary. Returns whether TCP is sound. */
bool pairs_diagnose(const struct pairs *pairs, json_t *whole);
