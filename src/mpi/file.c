/* Opening and closing files, and the calls that describe or change one as a whole. */
#include "mpi/file.h"

#include "calls/datatype.h"
#include "calls/error.h"
#include "calls/file.h"
#include "coll/coll.h"
#include "mpi/checks.h"
#include "mpi/error_code.h"
#include "mpi/request.h"

#include <stdlib.h>
#include <string.h>

enum {
    ACCESS_MODES = MPI_MODE_RDONLY | MPI_MODE_WRONLY | MPI_MODE_RDWR,
    ALL_MODES = ACCESS_MODES | MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE |
                MPI_MODE_UNIQUE_OPEN | MPI_MODE_APPEND | MPI_MODE_SEQUENTIAL,
};

/* Collective. Each rank that has no failure of its own takes on that of `rank`. */
static int share_failure(const struct comm *comm, int code, int error_class, int rank)
{
    char cause[MPI_MAX_ERROR_STRING] = "";
    error_find_cause(code, cause);
    coll_broadcast(comm->local, cause, cause, sizeof cause, rank);
    return code != MPI_SUCCESS ? code : fail(error_class, "on rank %d: %s", rank, cause);
}

int file_agree_on(const struct file *file, int code, const char *name, MPI_Count value)
{
    int error_class = MPI_SUCCESS;
    mpi_error_class(code, &error_class);
    int64_t most[] = {(int64_t)error_class << 32 | file->comm->rank, value, ~value};
    coll_combine(file->comm->local, COLL_ALLREDUCE, most, most, COUNT_OF(most),
                 coll_reduction(COLL_MAX, COLL_INT64));
    if (most[0] >> 32 != MPI_SUCCESS)
        return share_failure(file->comm, code, (int)(most[0] >> 32), (int)(most[0] & INT_MAX));
    if (most[1] != ~most[2])
        return fail(MPI_ERR_NOT_SAME, "%s is %ld on one rank and %ld on another", name, ~most[2],
                    most[1]);
    return code;
}

void file_drain(struct file *file)
{
    worker_drain(&file->independent_worker);
    worker_drain(&file->collective_worker);
    requests_sweep(); /* A read whose request was freed may have yet to be converted. */
}

int file_check_type(const char *name, const struct datatype *type)
{
    return type ? check_committed(name, type)
                : fail(MPI_ERR_TYPE, "%s is not an MPI_Datatype, or has been freed", name);
}

int file_check_writable(const struct file *file)
{
    if (file->amode & MPI_MODE_RDONLY)
        return fail(MPI_ERR_READ_ONLY, "\"%.200s\" was opened with MPI_MODE_RDONLY",
                    file->storage.path);
    return MPI_SUCCESS;
}

int file_check_seekable(const struct file *file)
{
    if (file->amode & MPI_MODE_SEQUENTIAL)
        return fail(MPI_ERR_UNSUPPORTED_OPERATION, "\"%.200s\" was opened with MPI_MODE_SEQUENTIAL",
                    file->storage.path);
    return MPI_SUCCESS;
}

static int check_amode(int amode)
{
    if (amode & ~ALL_MODES)
        return fail(MPI_ERR_AMODE, "amode has the unknown bits %#x", amode & ~ALL_MODES);
    if (__builtin_popcount(amode & ACCESS_MODES) != 1)
        return fail(MPI_ERR_AMODE, "amode needs one of MPI_MODE_RDONLY, _WRONLY and _RDWR");
    if (amode & MPI_MODE_RDONLY && amode & (MPI_MODE_CREATE | MPI_MODE_EXCL))
        return fail(MPI_ERR_AMODE, "MPI_MODE_RDONLY cannot go with MPI_MODE_CREATE or _EXCL");
    if (amode & MPI_MODE_RDWR && amode & MPI_MODE_SEQUENTIAL)
        return fail(MPI_ERR_AMODE, "MPI_MODE_RDWR cannot go with MPI_MODE_SEQUENTIAL");
    return MPI_SUCCESS;
}

/* Collective. Rank 0 goes first, since it may create the file. */
static int open_storage(struct file *file, const char *name, struct info *info)
{
    struct storage *storage = &file->storage;
    bool is_first = file->comm->rank == 0;
    TRY(file_agree_on(file, check_amode(file->amode), "amode", file->amode));
    int code = MPI_SUCCESS;
    if (is_first)
        code = storage_open(storage, name, file->amode, true, file_hinted_permissions(info));
    TRY(file_agree(file, code));
    if (!is_first)
        code = storage_open(storage, name, file->amode, false, 0);
    MPI_Offset end = 0;
    if (code == MPI_SUCCESS && file->amode & MPI_MODE_APPEND)
        code = storage_size(storage, &end);
    TRY(file_agree(file, code));

    int64_t most[] = {storage->kind, end};
    coll_combine(file->comm->local, COLL_ALLREDUCE, most, most, COUNT_OF(most),
                 coll_reduction(COLL_MAX, COLL_INT64));
    storage->kind = (enum storage_kind)most[0];
    file->position = most[1];
    return MPI_SUCCESS;
}

static void destroy(struct file *file)
{
    storage_close(&file->storage);
    free(file->storage.path);
    view_close(&file->view);
    comm_release(file->comm);
    free(file);
}

int mpi_file_open(struct comm *comm, const char *filename, int amode, struct info *info,
                  struct file **fh)
{
    struct file *file = allocate(1, sizeof *file);
    *file = (struct file){.comm = comm_clone(comm),
                          .amode = amode,
                          .storage = {.descriptor = -1, .mutex = PTHREAD_MUTEX_INITIALIZER},
                          .independent_worker = WORKER_INITIALIZER,
                          .collective_worker = WORKER_INITIALIZER};
    int code = open_storage(file, filename, info);
    if (code != MPI_SUCCESS) {
        destroy(file);
        return code;
    }
    view_open(&file->view, datatype_find(MPI_BYTE), datatype_find(MPI_BYTE), "native", true);
    file_start_hints(file, info);
    shared_pointer_open(file, file->position);
    object_register(&file->object, OBJECT_FILE);
    file->object.errhandler = errhandler_of(&file_defaults);
    *fh = file;
    return MPI_SUCCESS;
}

int mpi_file_close(struct file **fh)
{
    struct file *file = *fh;
    file_drain(file);
    worker_stop(&file->independent_worker);
    worker_stop(&file->collective_worker);
    int code = file_agree(file, storage_close(&file->storage));
    shared_pointer_close(file);
    if (file->amode & MPI_MODE_DELETE_ON_CLOSE) {
        int late = file->comm->rank == 0 ? storage_delete(file->storage.path, true) : MPI_SUCCESS;
        code = file_agree(file, code != MPI_SUCCESS ? code : late);
    }
    if (code != MPI_SUCCESS)
        blame_departing(&file->object);
    object_unregister(&file->object);
    destroy(file);
    *fh = NULL;
    return code;
}

int mpi_file_delete(const char *filename, struct info *info)
{
    (void)info;
    return storage_delete(filename, false);
}

int mpi_file_sync(struct file *fh)
{
    file_drain(fh);
    return file_agree(fh, storage_sync(&fh->storage));
}

static int check_new_size(const struct file *file, MPI_Offset size)
{
    TRY(check_natural("size", size, MPI_ERR_ARG));
    TRY(file_check_writable(file));
    return file_check_seekable(file);
}

static int change_size(struct file *file, MPI_Offset size,
                       int (*change)(struct storage *, MPI_Offset))
{
    file_drain(file);
    TRY(file_agree_on(file, check_new_size(file, size), "size", size));
    return file_agree(file, file->comm->rank == 0 ? change(&file->storage, size) : MPI_SUCCESS);
}

int mpi_file_set_size(struct file *fh, MPI_Offset size)
{
    return change_size(fh, size, storage_resize);
}

int mpi_file_preallocate(struct file *fh, MPI_Offset size)
{
    return change_size(fh, size, storage_reserve);
}

int mpi_file_get_size(struct file *fh, MPI_Offset *size)
{
    return storage_size(&fh->storage, size);
}

int mpi_file_set_atomicity(struct file *fh, int flag)
{
    file_drain(fh);
    TRY(file_agree_on(fh, MPI_SUCCESS, "flag", flag != 0));
    fh->is_atomic = flag;
    return MPI_SUCCESS;
}

int mpi_file_get_atomicity(struct file *fh, int *flag)
{
    *flag = fh->is_atomic;
    return MPI_SUCCESS;
}

static int check_displacement(const struct file *file, MPI_Offset displacement)
{
    bool is_current = displacement == MPI_DISPLACEMENT_CURRENT;
    if (is_current != !!(file->amode & MPI_MODE_SEQUENTIAL))
        return fail(MPI_ERR_ARG, "MPI_DISPLACEMENT_CURRENT and MPI_MODE_SEQUENTIAL go together");
    return is_current ? MPI_SUCCESS : check_natural("disp", displacement, MPI_ERR_ARG);
}

static int prepare_view(const struct file *file, struct view *view, struct datatype *etype,
                        struct datatype *filetype, const char *representation)
{
    TRY(check_displacement(file, view->displacement));
    TRY(file_check_type("etype", etype));
    TRY(file_check_type("filetype", filetype));
    return view_open(view, etype, filetype, representation, !(file->amode & MPI_MODE_RDONLY));
}

int mpi_file_set_view(struct file *fh, MPI_Offset disp, struct datatype *etype,
                      struct datatype *filetype, const char *datarep, struct info *info)
{
    struct view view = {.displacement = disp};
    file_drain(fh);
    int code = file_agree(fh, prepare_view(fh, &view, etype, filetype, datarep));
    MPI_Offset shared_position = code == MPI_SUCCESS ? shared_pointer_rewind(fh) : 0;
    if (code == MPI_SUCCESS && disp == MPI_DISPLACEMENT_CURRENT)
        code = file_agree(fh, view_find_byte(&fh->view, shared_position, &view.displacement));
    view_close(code == MPI_SUCCESS ? &fh->view : &view);
    TRY(code);
    fh->view = view;
    fh->position = 0;
    return mpi_file_set_info(fh, info);
}

/* The program frees a derived type that it is given. */
static int hand_out(struct datatype *type, struct datatype **copy)
{
    *copy = type;
    if (type->predefined)
        return MPI_SUCCESS;
    TRY(mpi_type_contiguous(1, type, copy, false));
    return mpi_type_commit(copy);
}

int mpi_file_get_view(struct file *fh, MPI_Offset *disp, struct datatype **etype,
                      struct datatype **filetype, char *datarep)
{
    *disp = fh->view.displacement;
    stpcpy(datarep, representation_name(fh->view.representation));
    TRY(hand_out(fh->view.etype, etype));
    return hand_out(fh->view.filetype, filetype);
}

int mpi_file_get_type_extent(struct file *fh, struct datatype *datatype, MPI_Count *extent)
{
    struct datatype *translated;
    TRY(representation_translate(fh->view.representation, datatype, &translated));
    *extent = translated->extent;
    datatype_release(translated);
    return MPI_SUCCESS;
}

int mpi_file_get_group(struct file *fh, struct group **group)
{
    *group = group_retain(fh->comm->group);
    return MPI_SUCCESS;
}

int mpi_file_get_amode(struct file *fh, int *amode)
{
    *amode = fh->amode;
    return MPI_SUCCESS;
}

MPI_Fint mpi_file_c2f(struct file *file)
{
    return file ? file->object.handle : 0;
}

MPI_File mpi_file_f2c(MPI_Fint file)
{
    return (MPI_File)(intptr_t)file;
}
