/* Brings the ranks' records to rank 0, which writes them: now and then, so that a job that is
 * killed leaves a file; when a rank is about to abort; and at the end. So no file system need be
 * shared. A thread does it, since the program may be computing, or dying in a signal handler. */
#include "base/clock.h"
#include "core/engine.h"
#include "core/memo.h"
#include "core/message.h"
#include "core/profile/file.h"
#include "core/profile/probe.h"
#include "core/symmetric.h"
#include "core/wait.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The period doubles from the first to the longest, which a large job stretches. */
static const uint64_t first_period_ns = 100 * MILLISECOND_NS;
static const uint64_t longest_period_ns = SECOND_NS;
static const uint64_t period_per_rank_ns = 10 * MILLISECOND_NS;

/* How long rank 0 waits for records, and a rank that aborts for rank 0. */
static const uint64_t gathering_ns = 500 * MILLISECOND_NS;
static const uint64_t saving_ns = SECOND_NS;

enum purpose {
    RECORD_WANTED,
    RECORD_SO_FAR, /* These two have the record. */
    RECORD_FINAL,
    ABORTING,
    SAVED,
};

struct report {
    int64_t purpose;
    int64_t number;            /* Of rank 0's question, or of the signal that ends the sender. */
    struct rank_record record; /* Only those that have it are this long. */
};

_Static_assert(sizeof(struct report) <= MESSAGE_EAGER_BYTES, "a report is one memo");

static struct {
    pid_t process;
    struct profile_links links;
    _Atomic bool is_running; /* These two are written under the message layer's lock. */
    bool has_sent_final;

    /* profile_save sets the first two, and waits for the third. */
    _Atomic int signal_number;
    _Atomic uint32_t is_aborting;
    _Atomic uint32_t is_saved;

    /* The rest is rank 0's. The message layer's lock guards it. */
    struct rank_record *records;
    struct profile_outcome outcome;
    int64_t question;
    _Atomic int answers;
    _Atomic int finals;

    pthread_mutex_t file_lock; /* Taken before the message layer's. Guards what follows. */
    bool has_complained;
} recorder = {.file_lock = PTHREAD_MUTEX_INITIALIZER};

static void list_peer(struct rank_record *record, struct listed_peer peer)
{
    for (struct listed_peer *place = record->peers;
         place < record->peers + PROFILE_LISTED_PEERS && peer.tally.count > 0; place++) {
        if (place->tally.count == 0 || place->tally.bytes < peer.tally.bytes) {
            struct listed_peer displaced = *place;
            *place = peer;
            peer = displaced;
        }
    }
    record->other_peers.count += peer.tally.count;
    record->other_peers.bytes += peer.tally.bytes;
}

/* Memos. These need the message layer's lock. */

static void tell(int rank, enum purpose purpose, int64_t number)
{
    struct report report = {.purpose = purpose, .number = number};
    memo_send(rank, MEMO_PROFILE, &report, offsetof(struct report, record), true);
}

static void send_record(enum purpose purpose, int64_t question)
{
    struct report report = {purpose, question, {.calls = *traffic_calls()}};
    struct rank_record *record = &report.record;
    timelines_summarize(&record->elapsed_ns, &record->computing_ns, &record->clocks);
    for (int rank = 0; rank < engine.size; rank++)
        list_peer(record, (struct listed_peer){rank, traffic_with(rank)});
    memo_send(0, MEMO_PROFILE, &report, sizeof report, true);
}

static void raise_flag(_Atomic uint32_t *flag)
{
    atomic_store(flag, true);
    futex_wake(flag, INT32_MAX);
}

static void note_abort(int rank, int signal_number)
{
    if (recorder.outcome.ending == PROFILE_RUNNING)
        recorder.outcome = (struct profile_outcome){PROFILE_ABORTED, rank, signal_number};
    raise_flag(&recorder.is_aborting);
}

static bool read_report(int rank, const void *body, size_t bytes)
{
    struct report report;
    if (bytes != offsetof(struct report, record) && bytes != sizeof report)
        return false;
    memcpy(&report, body, bytes);
    if (report.purpose == RECORD_WANTED) {
        if (recorder.is_running && !recorder.has_sent_final)
            send_record(RECORD_SO_FAR, report.number);
    } else if (report.purpose == SAVED) {
        raise_flag(&recorder.is_saved);
    } else if (report.purpose == ABORTING) {
        note_abort(rank, (int)report.number);
    } else if (recorder.records && rank < engine.size && bytes == sizeof report) {
        recorder.records[rank] = report.record;
        recorder.finals += report.purpose == RECORD_FINAL;
        recorder.answers += report.number == recorder.question;
    } else {
        return false;
    }
    return true;
}

/* Rank 0 */

static bool write_file(struct error *error)
{
    struct rank_record *records = allocate((size_t)engine.size, sizeof *records);
    lock_acquire(message_lock());
    memcpy(records, recorder.records, (size_t)engine.size * sizeof *records);
    struct profile_outcome outcome = recorder.outcome;
    lock_release(message_lock());
    bool is_written = profile_file_write(&recorder.links, outcome, records, error);
    free(records);
    return is_written;
}

/* A full disk must not end a run that was going well. */
static void update_file(bool is_final)
{
    struct error error;
    pthread_mutex_lock(&recorder.file_lock);
    if ((is_final || recorder.is_running) && !write_file(&error) &&
        (is_final || !recorder.has_complained)) {
        notice("%s", error.text);
        recorder.has_complained = true;
    }
    pthread_mutex_unlock(&recorder.file_lock);
}

static void tell_all(enum purpose purpose)
{
    lock_acquire(message_lock());
    recorder.question++;
    recorder.answers = 0;
    for (int rank = 0; rank < engine.size && recorder.is_running; rank++)
        tell(rank, purpose, recorder.question);
    lock_release(message_lock());
}

/* The thread */

/* The thread that attends to packets may be the one that is stuck in a signal handler. */
static void pause_briefly(void)
{
    if (recorder.is_aborting)
        progress_round(clock_now_ns(), true);
    struct timespec pause = clock_timespec(MILLISECOND_NS);
    nanosleep(&pause, NULL);
}

static void gather_and_write(void)
{
    tell_all(RECORD_WANTED);
    uint64_t give_up_ns = clock_now_ns() + gathering_ns;
    while (recorder.answers < engine.size && recorder.is_running && clock_now_ns() < give_up_ns)
        pause_briefly();
    update_file(false);
}

static void write_until_abort(void)
{
    uint64_t longest_ns = MAX(longest_period_ns, period_per_rank_ns * (uint64_t)engine.size);
    for (uint64_t period_ns = first_period_ns;; period_ns = MIN(2 * period_ns, longest_ns)) {
        futex_wait(&recorder.is_aborting, false, engine.rank == 0 ? period_ns : NEVER_NS);
        if (recorder.is_aborting)
            return;
        if (engine.rank == 0)
            gather_and_write();
    }
}

static void record_until_saved(void *unused)
{
    (void)unused;
    write_until_abort();

    lock_acquire(message_lock());
    if (engine.rank == 0)
        note_abort(0, recorder.signal_number);
    else
        tell(0, ABORTING, recorder.signal_number);
    lock_release(message_lock());
    if (engine.rank == 0) {
        gather_and_write();
        tell_all(SAVED);
    }
    for (uint64_t end_ns = clock_now_ns() + saving_ns;
         !recorder.is_saved && clock_now_ns() < end_ns;)
        pause_briefly();
}

void profile_save(int signal_number)
{
    if (!recorder.is_running || getpid() != recorder.process)
        return;
    recorder.signal_number = signal_number;
    raise_flag(&recorder.is_aborting);
    uint64_t end_ns = clock_now_ns() + saving_ns;
    for (uint64_t now_ns; !recorder.is_saved && (now_ns = clock_now_ns()) < end_ns;)
        futex_wait(&recorder.is_saved, false, end_ns - now_ns);
    atomic_store(&recorder.is_saved, true); /* One wait is enough. */
}

static void save_and_die(int number)
{
    profile_save(number);
    signal(number, SIG_DFL);
    raise(number);
}

/* Only signals that would end the rank anyway. A handler that the program sets later wins. */
static void catch_fatal_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGILL,  SIGABRT,
                                  SIGBUS, SIGFPE, SIGSEGV, SIGTERM, SIGXCPU};
    struct sigaction saving = {.sa_handler = save_and_die};
    sigfillset(&saving.sa_mask);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction present;
        if (sigaction(numbers[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            sigaction(numbers[i], &saving, NULL);
    }
}

/* For a program that exits without finalizing. */
ENGINE_DESTRUCTOR static void save_at_exit(void)
{
    profile_save(0);
}

struct profile_links profile_prepare(const char *call, uint64_t context)
{
    struct error error;
    if (engine.rank == 0 && !profile_file_open(&error))
        fatal(call, "%s", error.text);
    lock_acquire(message_lock());
    memo_listen(MEMO_PROFILE, read_report);
    traffic_prepare();
    if (engine.rank == 0)
        recorder.records = allocate((size_t)engine.size, sizeof *recorder.records);
    lock_release(message_lock());

    recorder.links = probe_links(context);
    if (engine.rank == 0 && !write_file(&error))
        fatal(call, "%s", error.text);
    return recorder.links;
}

void profile_start(const char *call, const struct profile_links *links)
{
    recorder.process = getpid();
    symmetric_hide_views();
    catch_fatal_signals();
    pthread_detach(thread_start(call, "sinew-profile", record_until_saved, NULL));
    lock_acquire(message_lock());
    traffic_start(links);
    timelines_start();
    recorder.is_running = profile.is_on = true;
    lock_release(message_lock());
}

void profile_resume(void)
{
    lock_acquire(message_lock());
    recorder.is_running = true;
    recorder.has_sent_final = false;
    recorder.outcome.ending = PROFILE_RUNNING;
    lock_release(message_lock());
}

void profile_stop(void)
{
    lock_acquire(message_lock());
    timeline_enter();
    timeline_leave();
    send_record(RECORD_FINAL, -1);
    recorder.has_sent_final = true;
    recorder.is_running = engine.rank == 0;
    lock_release(message_lock());
    if (engine.rank != 0)
        return;

    WAIT_UNTIL(recorder.finals >= engine.size, NULL, 0);
    lock_acquire(message_lock());
    recorder.finals -= engine.size;
    recorder.is_running = false;
    recorder.outcome.ending = PROFILE_FINISHED;
    lock_release(message_lock());
    update_file(true);
}
