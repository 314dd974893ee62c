/* Ends the whole job from one rank, and obeys when another rank does. */
#include "core/ending.h"

#include "base/clock.h"
#include "core/doorbell.h"
#include "core/guests.h"
#include "core/liveness.h"
#include "core/network.h"
#include "core/statistics.h"
#include "core/wait.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* How long other ranks get to obey before the launcher kills them. */
static const uint64_t patience_ns = SECOND_NS;

static _Atomic bool begun;
static _Atomic bool left_launcher;
static _Atomic int asking_guest; /* 0 for none. */
static struct ledger exits_sent;

void ending_leave_launcher(void)
{
    if (!atomic_exchange(&left_launcher, true))
        launcher_close(&job.launcher);
}

bool ending_has_left_launcher(void)
{
    return atomic_load(&left_launcher);
}

bool ending_has_begun(void)
{
    return atomic_load(&begun);
}

void ending_lose_launcher(void)
{
    if (ending_has_left_launcher())
        return;
    error_identify(engine.rank, NULL);
    fatal(NULL, "the launcher has gone, so this rank ends too");
}

/* A rank that has finalized may exit a moment before the launcher lets this one go on. */
static void await_orderly_end(void *unused)
{
    (void)unused;
    struct timespec patience = clock_timespec(2 * patience_ns);
    nanosleep(&patience, NULL);
    if (!ending_has_left_launcher() && !ending_has_begun())
        fatal(NULL, "another rank on this host has died, so the job ends");
}

void ending_lose_rank_here(void)
{
    static bool is_awaited;
    if (!is_awaited && !ending_has_left_launcher())
        pthread_detach(thread_start(NULL, "sinew-ending", await_orderly_end, NULL));
    is_awaited = true;
}

static void ask(struct doorbell *doorbell, int status)
{
    uint32_t none = EXIT_NONE;
    if (atomic_load(&doorbell->exit_stage) == EXIT_NONE)
        atomic_store(&doorbell->exit_status, status);
    atomic_compare_exchange_strong(&doorbell->exit_stage, &none, EXIT_ASKED);
}

void ending_ask(int peer, int status)
{
    if (engine_is_guest(peer) && atomic_load(&doorbells.mine->exit_stage) == EXIT_NONE)
        asking_guest = peer;
    ask(doorbells.mine, status);
}

static void *exit_after_patience(void *status)
{
    struct timespec patience = clock_timespec(patience_ns / 2);
    nanosleep(&patience, NULL);
    _exit(*(int *)status);
}

/* Flushing every file waits for a thread that is blocked inside one, such as stdin. So the process
 * ends soon after this call, whether or not it returns. */
static void flush_files_before_exit(int status)
{
    static int final_status;
    final_status = status;
    pthread_t watchdog;
    pthread_create(&watchdog, NULL, exit_after_patience, &final_status);
    fflush(NULL);
}

/* The guest need not know every rank of this job, so the launcher ends the others. */
static _Noreturn void obey_guest(int peer, int status)
{
    notice("rank %d of a connected job, on %s, has ended this one with status %d",
           peer_rank_in_job(peer), peer_host_name(peer), status);
    flush_files_before_exit(status);
    if (!atomic_exchange(&left_launcher, true))
        launcher_abort(&job.launcher, status);
    _exit(status);
}

void ending_obey_if_asked(void)
{
    struct doorbell *mine = doorbells.mine;
    if (LIKELY(atomic_load_explicit(&mine->exit_stage, memory_order_acquire) != EXIT_ASKED) ||
        atomic_exchange(&begun, true))
        return;
    flush_streams();
    statistics_report();
    int status = atomic_load(&mine->exit_status);
    guests_send_exit(NULL, status); /* One that misses this finds out by the silence. */
    if (asking_guest)
        obey_guest(asking_guest, status);
    ending_leave_launcher();
    atomic_store(&mine->exit_stage, EXIT_OBEYED);
    flush_files_before_exit(status);
    _exit(status);
}

static bool all_have_heard(void)
{
    for (int i = 0; i < engine.neighbour_count; i++)
        if (atomic_load(&doorbells.all[i].exit_stage) != EXIT_OBEYED)
            return false;
    return ledger_has_reached(&exits_sent, ledger_mark(&exits_sent));
}

static void tell_network(int status)
{
    liveness_require(false);
    struct lane *lane = network_lock(LANE_URGENT);
    ledger_init(&exits_sent);
    for (int rank = 0; rank < engine.size; rank++)
        if (engine.neighbour_index[rank] < 0)
            wire_exit(&lane->wire, &exits_sent, (uint32_t)rank, status);
    network_send_and_unlock(lane);
    guests_send_exit(&exits_sent, status);
}

void ending_exit_job(int status)
{
    static THREAD_LOCAL bool is_ending_here;
    if (is_ending_here) { /* An exit handler has called again. */
        flush_files_before_exit(atomic_load(&doorbells.mine->exit_status));
        _exit(atomic_load(&doorbells.mine->exit_status));
    }
    profile_save(0);
    while (atomic_exchange(&begun, true))
        pause(); /* Another thread is already ending the process. */
    is_ending_here = true;
    atomic_store(&doorbells.mine->exit_status, status);
    progress_drop_hooks();
    flush_streams();
    atomic_store(&doorbells.mine->exit_stage, EXIT_OBEYED);
    if (progress.has_network)
        tell_network(status);
    for (int i = 0; i < engine.neighbour_count; i++) {
        ask(&doorbells.all[i], status);
        doorbell_ring(i, BELL_THREAD);
    }

    uint64_t give_up_ns = clock_now_ns() + patience_ns;
    WAIT_UNTIL(all_have_heard() || clock_now_ns() > give_up_ns, NULL, 0);
    if (!all_have_heard() && !ending_has_left_launcher()) {
        flush_files_before_exit(status);
        atomic_store(&left_launcher, true);
        launcher_abort(&job.launcher, status);
    }
    ending_leave_launcher();
    exit(status); /* NOLINT(concurrency-mt-unsafe) */
}

static void abort_job_at_exit(int status, void *unused)
{
    (void)unused;
    fcloseall();
    if (status == 0)
        fatal(NULL, "exited without finalizing");
    atomic_store(&left_launcher, true);
    launcher_abort(&job.launcher, status);
}

/* When a rank exits without finalizing, Hydra ends only the others on its host. A handler that is
 * registered from here runs after every destructor, so none is cut short. */
ENGINE_DESTRUCTOR static void notice_unfinalized_exit(void)
{
    if ((job.host_count > 1 || engine_has_guests()) && engine_is_intact() &&
        !ending_has_left_launcher())
        on_exit(abort_job_at_exit, NULL);
}
