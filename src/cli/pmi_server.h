/* The PMI-1 server of one job. It does no I/O: messages go in, and lines come out of a callback. */
#pragma once

#include "boot/pmi.h"

enum {
    PMI_SERVER_KEYS_PER_RANK = 4096
};

struct pmi_client {
    bool is_active; /* Between its init and its finalize. */
    bool has_finalized;
    bool is_waiting;
    bool has_left;
    unsigned keys;
};

struct pmi_server {
    int size;
    char name[PMI_NAME_BYTES];
    void (*send)(void *argument, int rank, const char *line);
    void *argument;

    struct pmi_client *clients;
    int waiting; /* Ranks in the barrier. */
    int left;    /* Ranks that will send nothing more. */
    void *store; /* A tsearch tree of strings, each a key followed by its value. */

    int abort_code; /* Set along with PMI_ABORTED. */
};

enum pmi_outcome {
    PMI_SERVED,
    PMI_ABORTED, /* The rank asks to end the job. */
    PMI_REFUSED, /* The rank broke the protocol. */
};

void pmi_server_init(struct pmi_server *server, int size, const char *name,
                     void (*send)(void *argument, int rank, const char *line), void *argument);
void pmi_server_destroy(struct pmi_server *server);

enum pmi_outcome pmi_server_handle(struct pmi_server *server, int rank,
                                   const struct pmi_message *request, struct error *error);

/* Records that a rank will send nothing more. */
void pmi_server_leave(struct pmi_server *server, int rank);

/* A rank that has left while others wait for it in the barrier, or -1. */
int pmi_server_find_deserter(const struct pmi_server *server);
