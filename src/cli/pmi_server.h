/* The PMI-1 server of one job. It does no I/O: messages go in, and lines come out of a callback. */
#pragma once

#include "cli/pmi_spawn.h"

enum {
    PMI_SERVER_KEYS_PER_RANK = 4096,
    PMI_SERVER_NAMES = 65536,
};

/* The published names, which the servers of one launcher's jobs share. A zeroed one is empty. */
struct pmi_names {
    void *tree; /* Like a server's store. */
    unsigned count;
};

struct pmi_client {
    bool is_active; /* Between its init and its finalize. */
    bool has_finalized;
    bool is_waiting;
    bool has_left;
    unsigned keys;
    int program_number;
    struct pmi_spawn spawn;
};

struct pmi_server {
    struct pmi_names *names;
    int size;
    int universe_size; /* The job's size, unless the owner changes it. */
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
    PMI_CONTINUES, /* The request has more lines. */
    PMI_SPAWNS,    /* The client's `spawn` is whole, and waits for pmi_server_answer_spawn. */
    PMI_ABORTED,   /* The rank asks to end the job. */
    PMI_REFUSED,   /* The rank broke the protocol. */
};

void pmi_server_init(struct pmi_server *server, struct pmi_names *names, int size, const char *name,
                     void (*send)(void *argument, int rank, const char *line), void *argument);
void pmi_server_destroy(struct pmi_server *server);
void pmi_names_destroy(struct pmi_names *names);

/* Puts a value in the store before any rank asks. */
void pmi_server_preset(struct pmi_server *server, const char *key, const char *value);

enum pmi_outcome pmi_server_handle(struct pmi_server *server, int rank,
                                   const struct pmi_message *request, struct error *error);

/* `fault` is NULL if the job has been started. */
void pmi_server_answer_spawn(struct pmi_server *server, int rank, const struct error *fault);

/* Records that a rank will send nothing more. */
void pmi_server_leave(struct pmi_server *server, int rank);

/* A rank that has left while others wait for it in the barrier, or -1. */
int pmi_server_find_deserter(const struct pmi_server *server);
