/* The alpha-beta search. */
#pragma once

#include "node.h"

/* Searches the moves in the node's queue, with any helpers that ask, and leaves the result in the
 * node. It is final unless the search is interrupted. */
void search_moves(struct node *node);
