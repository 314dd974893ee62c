/* What the two files of the PMI-1 client share. */
#pragma once

#include "boot/launcher.h"

enum {
    PORTABLE_LINE_BYTES = 1024 /* The shortest line buffer among servers. */
};

bool launcher_send(int fd, const char *line, struct error *error);

/* Waits for the reply named `command`, and fails if that reports a failure. */
bool launcher_receive(struct launcher *launcher, const char *command, struct pmi_message *reply,
                      struct error *error);

/* Sends a request and receives that reply. */
PRINTF_LIKE(5)
bool launcher_ask(struct launcher *launcher, const char *command, struct pmi_message *reply,
                  struct error *error, const char *format, ...);

/* The first requests on a new connection. */
bool launcher_greet(struct launcher *launcher, struct error *error);
