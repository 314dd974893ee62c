/* The individual and the shared file pointers. The shared one is a word in the last rank's memory,
 * so it needs nothing of the file system. It is not in a window, since making one would cost every
 * MPI_File_open far more than most programs' use of the pointer. */
#include "base/lock.h"
#include "calls/file.h"
#include "coll/coll.h"
#include "core/message.h"
#include "core/wait.h"
#include "mpi/file.h"

struct question {
    uint64_t address;
    MPI_Offset etypes;
    uint64_t reply_context;
};

static struct {
    struct lock lock; /* Guards all of these. */
    uint64_t context; /* 0 until the first pointer is kept here. */
    _Atomic int pointers;
    struct message_request listener; /* Posted while there are pointers. */
    struct question question;
    _Atomic bool is_replying;
    struct message_request reply;
    MPI_Offset answer;
} service;

static int keeper_of(const struct file *file)
{
    return file->comm->size - 1;
}

static bool is_keeper(const struct file *file)
{
    return file->comm->rank == keeper_of(file);
}

static void listen_for_question(void)
{
    message_receive(&service.listener, (struct match_key){service.context, MATCH_ANY, MATCH_ANY},
                    &service.question, sizeof service.question, 0);
}

static bool has_question(void)
{
    return service.pointers > 0 && message_is_done(&service.listener);
}

static bool answer_questions(void)
{
    if (service.pointers == 0 || !message_seems_done(&service.listener))
        return false;
    bool moved = false;
    lock_acquire(&service.lock);
    while (has_question() && (!service.is_replying || message_is_done(&service.reply))) {
        struct question question = service.question;
        struct message_status from = service.listener.status;
        service.answer = atomic_fetch_add((_Atomic MPI_Offset *)question.address, question.etypes);
        service.is_replying = moved = true;
        listen_for_question();
        message_send(&service.reply,
                     (struct match_key){question.reply_context, from.rank, from.tag},
                     &service.answer, sizeof service.answer, MESSAGE_EXPECTED);
    }
    lock_release(&service.lock);
    return moved;
}

static uint64_t start_serving(void)
{
    lock_acquire(&service.lock);
    if (service.context == 0) {
        service.context = coll_mint_context();
        progress_add_hook(answer_questions);
    }
    if (service.pointers == 0)
        listen_for_question();
    service.pointers++;
    lock_release(&service.lock);
    return service.context;
}

void shared_pointer_open(struct file *file, MPI_Offset position)
{
    struct shared_pointer *shared = &file->shared;
    shared->position = position;
    shared->keeper.address = (uintptr_t)&shared->position;
    if (is_keeper(file) && file->comm->size > 1)
        shared->keeper.context = start_serving();
    coll_broadcast(file->comm->local, &shared->keeper, &shared->keeper, sizeof shared->keeper,
                   keeper_of(file));
}

void shared_pointer_close(struct file *file)
{
    if (!is_keeper(file) || file->comm->size == 1)
        return;
    lock_acquire(&service.lock);
    if (--service.pointers == 0)
        message_cancel(&service.listener);
    lock_release(&service.lock);
}

MPI_Offset shared_pointer_advance(struct file *file, MPI_Offset etypes)
{
    struct shared_pointer *shared = &file->shared;
    if (is_keeper(file))
        return atomic_fetch_add(&shared->position, etypes);
    int keeper = file->comm->peers[keeper_of(file)];
    int tag = (int)(shared->questions++ & INT_MAX);
    struct question question = {shared->keeper.address, etypes, file->comm->context};
    struct message_request asking;
    struct message_request hearing;
    MPI_Offset position = 0;
    message_receive(&hearing, (struct match_key){question.reply_context, keeper, tag}, &position,
                    sizeof position, MESSAGE_ATTENDED);
    message_send(&asking, (struct match_key){shared->keeper.context, keeper, tag}, &question,
                 sizeof question, MESSAGE_ATTENDED | MESSAGE_WAKING);
    WAIT_FOR(message_is_done(&asking) && message_is_done(&hearing), NULL, 0,
             hang_say_message(&hearing));
    return position;
}

/* The keeper's scan ends only when every rank has entered, and gives it the total. */
MPI_Offset shared_pointer_advance_in_order(struct file *file, MPI_Offset etypes)
{
    MPI_Offset so_far = etypes;
    coll_combine(file->comm->local, COLL_SCAN, &so_far, &so_far, 1,
                 coll_reduction(COLL_SUM, COLL_INT64));
    MPI_Offset start = is_keeper(file) ? atomic_fetch_add(&file->shared.position, so_far) : 0;
    coll_broadcast(file->comm->local, &start, &start, sizeof start, keeper_of(file));
    return (MPI_Offset)((uint64_t)start + (uint64_t)so_far - (uint64_t)etypes);
}

MPI_Offset shared_pointer_rewind(struct file *file)
{
    MPI_Offset position = atomic_exchange(&file->shared.position, 0);
    coll_broadcast(file->comm->local, &position, &position, sizeof position, keeper_of(file));
    return position;
}

static int seek(struct file *file, _Atomic MPI_Offset *pointer, MPI_Offset offset, int whence)
{
    TRY(file_check_seekable(file));
    MPI_Offset origin = 0;
    if (whence == MPI_SEEK_CUR) {
        origin = *pointer;
    } else if (whence == MPI_SEEK_END) {
        TRY(storage_size(&file->storage, &origin));
        origin = view_position_at(&file->view, origin);
    } else if (whence != MPI_SEEK_SET) {
        return fail(MPI_ERR_ARG, "whence is %d, not MPI_SEEK_SET, _CUR or _END", whence);
    }
    MPI_Offset position;
    if (__builtin_add_overflow(origin, offset, &position) || position < 0)
        return fail(MPI_ERR_ARG, "moving by %ld from %ld leaves the view", offset, origin);
    *pointer = position;
    return MPI_SUCCESS;
}

int mpi_file_seek(struct file *fh, MPI_Offset offset, int whence)
{
    return seek(fh, &fh->position, offset, whence);
}

int mpi_file_seek_shared(struct file *fh, MPI_Offset offset, int whence)
{
    file_drain(fh);
    TRY(file_agree_on(fh, MPI_SUCCESS, "whence", whence));
    TRY(file_agree_on(fh, MPI_SUCCESS, "offset", offset));
    return file_agree(fh,
                      is_keeper(fh) ? seek(fh, &fh->shared.position, offset, whence) : MPI_SUCCESS);
}

int mpi_file_get_position(struct file *fh, MPI_Offset *offset)
{
    *offset = fh->position;
    return file_check_seekable(fh);
}

int mpi_file_get_position_shared(struct file *fh, MPI_Offset *offset)
{
    TRY(file_check_seekable(fh));
    *offset = shared_pointer_advance(fh, 0);
    return MPI_SUCCESS;
}

int mpi_file_get_byte_offset(struct file *fh, MPI_Offset offset, MPI_Offset *disp)
{
    return view_find_byte(&fh->view, offset, disp);
}
