/* Hands a rank's mail to its two roles, owner and helper, and halts the search. */
#include "worker.h"

#include "basics.h"
#include "borrow.h"
#include "lend.h"

struct options options;

static bool (*wants_halt)(void);

void worker_start(struct options chosen, bool (*watch)(void))
{
    options = chosen;
    wants_halt = watch;
    stack.resume_level = UNINTERRUPTED;
    lend_reset();
}

void worker_halt_all(void)
{
    if (stack.resume_level == HALTED)
        return;
    stack.resume_level = HALTED;
    struct halt halt = {0};
    for (int rank = 1; rank < shmem_n_pes(); rank++)
        mail_send(rank, &mailbox_of(0)->halt, &halt, sizeof halt);
}

bool worker_keep_watch(void)
{
    if (!wants_halt || !wants_halt())
        return false;
    worker_halt_all();
    return true;
}

void worker_read_mail(void)
{
    struct halt halt;
    mail_silence_bell();
    if (mail_take(&mailbox_of(0)->halt, &halt, sizeof halt))
        stack.resume_level = HALTED;
    borrow_read_mail();
    lend_read_mail();
}

void worker_wait_for_mail(void)
{
    int64_t began_ns = now_ns();
    lend_refuse_requests();
    mail_wait(wants_halt ? worker_keep_watch : NULL);
    tally.idle_ns += now_ns() - began_ns;
    worker_read_mail();
}
