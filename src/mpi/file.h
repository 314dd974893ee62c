/* Open files. docs/files.md describes how the ranks share one. */
#pragma once

#include "mpi/comm.h"
#include "mpi/file_view.h"
#include "mpi/file_worker.h"
#include "mpi/info.h"

enum gathering_choice {
    GATHER_NEVER,
    GATHER_ALWAYS,
    GATHER_IF_FASTER,
};

/* The same on every rank. */
struct file_hints {
    long buffer_bytes;
    long stripe_bytes;
    long aggregators;
    long gathering[2]; /* For reading, then for writing. */
    long locking;
};

/* The last rank keeps the shared pointer, and its progress serves the others. */
struct shared_pointer {
    _Atomic MPI_Offset position;
    _Atomic unsigned questions; /* Numbers this rank's. */
    struct {
        uint64_t context;
        uint64_t address; /* Of its `position`. */
    } keeper;
};

/* Only collective calls change the view, the hints and the mode, and they drain the workers. */
struct file {
    struct object object;
    struct comm *comm; /* A clone, for the file's own messages. */
    int amode;
    bool is_atomic;
    struct storage storage;
    struct view view;
    struct file_hints hints;

    _Atomic MPI_Offset position; /* In etypes, as is the shared pointer. */
    struct shared_pointer shared;

    /* They are two so that no independent call waits for other ranks. */
    struct worker independent_worker;
    struct worker collective_worker;

    struct {
        unsigned how; /* Of the split collective that has begun, or 0. */
        size_t bytes;
    } split;
};

/* One rank's part in a read or a write. */
struct transfer {
    struct file *file;
    bool writes;
    struct items memory; /* Its packed stream is the stretch's bytes. */
    struct stretch stretch;
    size_t done;
};

int transfer_alone(struct transfer *transfer);

/* Collective. A rank that has failed already passes its code, and an empty stretch. */
int transfer_together(struct transfer *transfer, int code);

/* Collective, and no rank returns before all have entered. Fails on every rank if any passes a
 * failure, or if their values of the argument `name` differ. */
int file_agree_on(const struct file *file, int code, const char *name, MPI_Count value);

static inline int file_agree(const struct file *file, int code)
{
    return file_agree_on(file, code, "", 0);
}

/* Completes the nonblocking calls, as a collective call must before it changes the file. */
void file_drain(struct file *file);

/* For a datatype that the table leaves unchecked. */
int file_check_type(const char *name, const struct datatype *type);

int file_check_writable(const struct file *file);
int file_check_seekable(const struct file *file);

/* The hints that creating a file needs. The rest are taken, collectively, once it is open. */
unsigned file_hinted_permissions(struct info *info);
void file_start_hints(struct file *file, struct info *info);

/* Collective. No rank may use the pointer between a barrier and closing it. */
void shared_pointer_open(struct file *file, MPI_Offset position);
void shared_pointer_close(struct file *file);

/* These return where the pointer was. The last two are collective; the second gives the ranks their
 * turns in order, and the third must follow a barrier. */
MPI_Offset shared_pointer_advance(struct file *file, MPI_Offset etypes);
MPI_Offset shared_pointer_advance_in_order(struct file *file, MPI_Offset etypes);
MPI_Offset shared_pointer_rewind(struct file *file);
