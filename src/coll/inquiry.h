/* Turns the hang of ranks that disagree about a collective into an error, at no cost to a call that
 * does not wait long.
 *
 * A rank whose call has stalled describes it to those that it waits for. Each reads that when it
 * has itself waited long, for anything. If it is in the same call and its own differs, it fails. If
 * it has finished the call, it says so; all its messages have then come, and the asker fails if one
 * is missing. */
#pragma once

#include "base/list.h"

/* At each start of the layer, before any message of that start. */
void inquiries_start(void);

/* In these two, `background` lists the executions of the active requests. The caller has its lock.
 */

/* For a thread of the program that has waited long. */
void inquiries_review(struct list *background);

/* At a stop: tells the user of a message that no collective here has wanted. */
void inquiries_report_stray(struct list *background);
