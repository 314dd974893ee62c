/* Findings about hosts on which no agent of this release could be started. */
#pragma once

#include "cli/doctor/visits.h"

/* For a visit that has failed. `tree` is where this Sinew stands. */
void admission_diagnose(json_t *chart, const struct visit *visit, const char *tree,
                        bool had_started);

/* `release` may be NULL if it is not known. */
void admission_refuse_release(json_t *chart, const char *release, const char *tree);
