/* Explains waits for messages and for the network, in the words of core/hang/words.h. */
#pragma once

#include "core/message/match.h"

#include <stdio.h>

struct message_request;

/* A send or a receive that is not done. */
void hang_say_message(const struct message_request *request);

/* The message that a receive or a probe with this key wants. */
void hang_say_wanted(struct match_key from);

/* Every send that waits for its receive. */
void hang_say_sends(void);

/* The peers that owe this rank an answer or an acknowledgement. */
void hang_say_network(void);

/* A line for each kind of the program's messages that no receive has matched. */
void hang_print_unreceived(FILE *lines);
