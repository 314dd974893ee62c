/* The job's choice between UDP and a fabric, for the ranks that are not neighbours. */
#pragma once

#include "base/error.h"

/* Collective, between job_gather and job_forget_addresses. Builds the network's directory, and
 * brings the fabric up if that is the choice. */
bool transport_choose(struct error *error);
