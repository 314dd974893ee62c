/* What two processes compare before they trust each other's bytes. */
#pragma once

#include "base/compiler.h"

/* The version and a digest of the sources that define what ranks share, such as "0.1.0+5d41402a".
 * release.cmake writes it, so builds between releases are told apart without anyone's care. */
extern INTERNAL const char release_name[];
