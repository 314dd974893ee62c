/* Extensions to OpenSHMEM. The standard requires this header; Sinew has no extensions. */
#ifndef SINEW_SHMEMX_H
#define SINEW_SHMEMX_H

#include "shmem.h"

#endif
