/* Explains a collective that waits, in the words of core/hang/words.h. */
#pragma once

#include "coll/execution.h"

/* For the thread that may advance the execution. */
void execution_explain(const struct execution *execution);
