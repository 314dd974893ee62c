/* One rank's descriptor of a file, and what its file system needs for ranks to share that. The
 * functions return MPI's error codes, and any thread may call them. */
#pragma once

#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* Ranks that see different kinds all go by the last of them. */
enum storage_kind {
    STORAGE_LOCAL,    /* Locks and calls are cheap. */
    STORAGE_COHERENT, /* Locks may be dear, or missing. */
    STORAGE_CACHING,  /* As in NFS, only locks keep the hosts' caches right. */
};

enum storage_locking {
    LOCK_NOTHING,
    LOCK_WRITES,
    LOCK_EVERYTHING,
};

/* A range of a file's bytes. */
struct region {
    MPI_Offset low;
    MPI_Offset high;
};

struct storage {
    int descriptor; /* -1 unless it is open. */
    char *path;
    bool can_read;
    enum storage_kind kind;
    enum storage_locking locking;
    _Atomic bool is_dirty;
    pthread_mutex_t mutex; /* Goes with each lock, since those of one descriptor merge. */
};

static inline size_t region_bytes(struct region region)
{
    return (size_t)(region.high - region.low);
}

/* Only the first rank to open a file creates it. Close the storage even if this fails. */
int storage_open(struct storage *storage, const char *name, int amode, bool is_first,
                 unsigned permissions);
int storage_close(struct storage *storage);
int storage_delete(const char *name, bool may_be_gone);

static inline bool storage_needs_lock(const struct storage *storage, bool writes)
{
    return storage->locking >= (writes ? LOCK_WRITES : LOCK_EVERYTHING);
}

/* A writer may read what lies between its pieces and write that back only if all writers lock. */
static inline bool storage_may_fill_holes(const struct storage *storage)
{
    return storage->can_read && storage_needs_lock(storage, true);
}

/* Moving this many bytes takes about as long as one more call would. */
size_t storage_call_bytes(const struct storage *storage);

/* The region must not be empty. Unlocking returns `code`, unless that is MPI_SUCCESS. */
int storage_lock(struct storage *storage, struct region region, bool writes);
int storage_unlock(struct storage *storage, struct region region, int code);

/* Both add what they move to `*done`. A read is short only at the end of the file. */
int storage_read(struct storage *storage, struct region region, char *buffer, size_t *done);
int storage_write(struct storage *storage, struct region region, const char *buffer, size_t *done);

/* Reads what lies past the end of the file as zeros. */
int storage_read_padded(struct storage *storage, struct region region, char *buffer);

int storage_size(struct storage *storage, MPI_Offset *size);
int storage_resize(struct storage *storage, MPI_Offset size);
int storage_reserve(struct storage *storage, MPI_Offset size);
int storage_sync(struct storage *storage);
