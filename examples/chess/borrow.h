/* The helper's side of sharing a node: a rank with nothing to do asks another for work. */
#pragma once

#include "node.h"

/* Steals jobs from random ranks until the search is halted. */
void borrow_until_halted(void);

/* Returns when all of the node's helpers have reported, or the node is no longer open. Meanwhile
 * this rank helps them. */
void borrow_from_helpers(struct node *node);

/* Tells the owner of a borrowed node of its new alpha. */
void borrow_share_bound(const struct node *node);

/* Takes in the notices about this rank's jobs. */
void borrow_read_mail(void);

/* Where the job's node is on the stack. Above every node if this rank does not have that job. */
int borrow_level_of_job(uint64_t ticket);
