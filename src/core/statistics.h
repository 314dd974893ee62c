/* What SINEW_STATS=1 prints. */
#pragma once

/* Prints this rank's paths and counters if the setting asks. Only the first call does. */
void statistics_report(void);
