/* Who makes progress: at most one waiting thread of the program "attends", and the progress thread
 * keeps out of its way. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Collective among neighbours. Starts the progress thread. */
void attention_start(const char *call);

/* After network_start_late: sets progress.has_network, while threads may be making progress. */
void attention_add_network(void);

/* Makes the caller the attending thread, unless another is. */
bool attention_take(uint64_t now_ns);
void attention_leave(uint64_t now_ns);

/* Counts the time of a send as no absence, so that a run of them does not lose the program its
 * sockets. Credit ends such a run, and the program then reads them. */
void attention_stay(uint64_t began_ns, uint64_t now_ns);

/* Whether attending would cost no system call. */
bool attention_is_free_to_take(void);

/* Call after leaving work with the network: makes sure that the tick is running. */
void attention_expect_tick(void);

/* The same, when the progress thread must also hear of every packet from now on. */
void attention_hand_over(void);
