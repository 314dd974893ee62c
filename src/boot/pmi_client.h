/* What the two files of the PMI-1 client share. */
#pragma once

#include "boot/launcher_parts.h"

enum {
    PORTABLE_LINE_BYTES = 1024 /* The shortest line buffer among servers. */
};

bool pmi_send(int fd, const char *line, struct error *error);

/* Waits for the reply named `command`, and fails if that reports a failure. */
bool pmi_receive(struct launcher *launcher, const char *command, struct pmi_message *reply,
                 struct error *error);

/* Sends a request and receives that reply. */
PRINTF_LIKE(5)
bool pmi_ask(struct launcher *launcher, const char *command, struct pmi_message *reply,
             struct error *error, const char *format, ...);

int pmi_number(struct launcher *launcher, enum launcher_number which);
bool pmi_spawn(struct launcher *launcher, const struct spawn_request *request, struct error *error);
bool pmi_publish(struct launcher *launcher, const char *name, const char *value,
                 struct error *error);
bool pmi_unpublish(struct launcher *launcher, const char *name, struct error *error);
bool pmi_look_up(struct launcher *launcher, const char *name, char *value, size_t value_bytes,
                 struct error *error);
