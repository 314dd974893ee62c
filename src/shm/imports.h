/* What the program and its libraries ask of the dynamic loader. */
#pragma once

#include <stdbool.h>

/* Whether a loaded object that is linked with libsinew calls one of these functions, which it does
 * not define. The list ends with NULL. */
bool imports_include_any(const char *const *names);
