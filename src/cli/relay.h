/* Copies a stream between a line and a pipe or terminal. */
#pragma once

/* Goes on until either side ends. Once `stop` is readable, it takes only what is there already;
 * that may be -1. */
void relay(int from, int to, int stop);
