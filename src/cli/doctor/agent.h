/* The doctor's agent on a host. It talks over stdin and stdout, so it needs no more than a login:
 *
 *   agent    its release
 *   doctor   the settings, as a JSON array of NAME=VALUE
 *   agent    its chart and its calling card, as a JSON object
 *   doctor   every host's card
 *   agent    an empty answer, once it has tried the network
 *   doctor   an empty line, once all have
 *   agent    its reach to each host
 *
 * Each is one line, and structs are in hexadecimal. The agent ends when its input does. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Begins the agent's lines, to tell them from whatever a login script prints. */
#define AGENT_MARK "sinew-agent "

/* The command of `sinew` that runs one. */
#define AGENT_COMMAND "examine"

enum {
    DOCTOR_MAX_HOSTS = 1024
};

/* The caller frees the text. */
char *agent_encode(const void *bytes, size_t count);

/* Fails unless the text is of exactly that many bytes. It may be NULL. */
bool agent_decode(void *bytes, size_t count, const char *text);
