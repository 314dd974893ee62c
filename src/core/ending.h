/* The ways a rank ends other than by returning: with its job, told to by a peer, or orphaned. */
#pragma once

#include <stdbool.h>

/* Ends every rank, whatever it is doing, after flushing its streams. The job's status is `status`.
 * This rank leaves through exit(), so its exit handlers run. */
_Noreturn void ending_exit_job(int status);

/* Records that a peer has asked this rank to exit. Safe under any lock. */
void ending_ask(int peer, int status);

/* Exits if that has been asked. Call it holding no lock. */
void ending_obey_if_asked(void);

/* The launcher's connection has hung up. Ends this rank unless it was closed on purpose. */
void ending_lose_launcher(void);

/* Another rank on this host has exited, under a launcher that overlooks failures. Ends the job
 * unless it proves to be ending anyway. */
void ending_lose_rank_here(void);

/* Tells the launcher that this rank ends in good order. Only the first call does anything. */
void ending_leave_launcher(void);

/* Whether that has been done. */
bool ending_has_left_launcher(void);

/* Whether this rank has asked, or been asked, to end the job. */
bool ending_has_begun(void);
