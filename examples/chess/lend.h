/* The owner's side of sharing a node: it lends moves to ranks that ask, keeps them up to date, and
 * takes in their results. */
#pragma once

#include "letters.h"

/* A job that a helper is doing for one of this rank's nodes. */
struct loan {
    struct node *node;
    uint64_t ticket;
    int helper, nesting;
    int alpha; /* The best bound that the helper is known to have. */
};

/* False if there is no memory. */
bool lend_open(void);

/* Forgets the last search's requests. */
void lend_reset(void);

/* Takes in reports and requests. */
void lend_read_mail(void);

/* Call when a node has a move in hand, in case its other moves can now be lent. */
void lend_offer(const struct node *node);

/* Sends away the ranks that could ask elsewhere. */
void lend_refuse_requests(void);

/* Tells the node's helpers of its new alpha. */
void lend_share_bound(const struct node *node);

/* Cuts the node's helpers off. Nothing waits for them to notice. */
void lend_recall(struct node *node);

/* The node must have a loan. */
struct loan lend_oldest_loan(const struct node *node);
