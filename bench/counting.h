/* Counting the instructions of single calls, in a program that bench/counted runs. */
#pragma once

/* Collective, on two ranks of one host. The ranks take turns, which they pass outside the library:
 * in each, a rank calls `receive` for the other's last `send`, then `send`. So no call has to wait.
 * Rank 0 reports each one's mean under its name. */
void count_exchange(const char *send_name, void (*send)(void), const char *receive_name,
                    void (*receive)(void));

/* Collective. The same for a call that rank 0 repeats while rank 1 keeps out of the library. */
void count_alone(const char *name, void (*call)(void));
