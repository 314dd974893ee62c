/* Takes the signal, gathers the threads' answers, and prints the rank's report. */
#include "core/hang.h"

#include "base/hang_signals.h"
#include "boot/launcher.h"
#include "core/doorbell.h"
#include "core/engine.h"
#include "core/hang/places.h"
#include "core/hang/traffic.h"
#include "core/progress.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_THREAD_LINES = 8,
    MOST_FRAMES = 32,
    /* The patience is counted in naps, so that a stall of the whole machine does not use it up. */
    NAPS = 50,
};

static const uint64_t nap_ns = HANG_ANSWER_NS / 2 / NAPS;
static const int signals[] = {HANG_SIGNAL, HANG_SIGNAL_HARMLESS};

struct answer {
    struct list link;
    uint32_t question;
    int thread;
    bool is_own_thread;
    const char *call; /* NULL if only the frames can tell. */
    uint64_t began_ns;
    int frame_count;
    void *frames[MOST_FRAMES];
    char sentence[HANG_SENTENCE_BYTES];
};

_Atomic uint32_t hang_question;

static struct {
    _Atomic uint32_t requests;
    _Atomic bool has_reporter;
    char unstarted[256]; /* What the handler prints until there is one. */

    pthread_mutex_t lock; /* Guards the two lists, and changes of hang_question. */
    struct list answers;
    struct list notes;
} state = {.lock = PTHREAD_MUTEX_INITIALIZER,
           .answers = {&state.answers, &state.answers},
           .notes = {&state.notes, &state.notes}};

static THREAD_LOCAL uint32_t last_question;
static THREAD_LOCAL struct answer *my_answer;
static THREAD_LOCAL struct hang_note *my_note;

static int my_thread(void)
{
    static THREAD_LOCAL int thread;
    return thread ? thread : (thread = gettid());
}

void hang_say_text(const void *text)
{
    hang_say("%s", (const char *)text);
}

void hang_leave_note(struct hang_note *note, const char *call, void (*explain)(const void *subject),
                     const void *subject)
{
    *note = (struct hang_note){call,
                               explain,
                               subject,
                               .outer = my_note,
                               .thread = my_thread(),
                               .began_ns = clock_now_ns()};
    my_note = note;
    pthread_mutex_lock(&state.lock);
    list_append(state.notes.next, &note->link); /* The innermost is found first. */
    pthread_mutex_unlock(&state.lock);
}

void hang_withdraw_note(struct hang_note *note)
{
    pthread_mutex_lock(&state.lock);
    list_remove(&note->link);
    pthread_mutex_unlock(&state.lock);
    my_note = note->outer;
}

static void copy_note(struct answer *answer, const struct hang_note *note)
{
    answer->thread = note->thread;
    answer->call = note->call;
    answer->began_ns = note->began_ns;
    hang_speak_into(answer->sentence);
    note->explain(note->subject);
}

bool hang_begin_answer(uint64_t began_ns)
{
    uint32_t question = hang_question;
    if (question == 0 || question == last_question)
        return false;
    last_question = question;
    struct answer *answer = my_answer = allocate(1, sizeof *answer);
    *answer = (struct answer){.question = question, .thread = my_thread(), .began_ns = began_ns};
    answer->is_own_thread = this_thread.is_internal;
    answer->frame_count = backtrace(answer->frames, MOST_FRAMES);
    hang_speak_into(answer->sentence);
    if (!my_note)
        return true;
    copy_note(answer, my_note);
    hang_end_answer();
    return false;
}

void hang_end_answer(void)
{
    hang_speak_into(NULL);
    pthread_mutex_lock(&state.lock);
    if (my_answer->question == hang_question)
        list_append(&state.answers, &my_answer->link);
    else
        free(my_answer);
    pthread_mutex_unlock(&state.lock);
}

/* Needs the lock, or no open question. */
static bool has_answered(int thread)
{
    LIST_EACH (struct answer, answer, &state.answers, link)
        if (answer->thread == thread)
            return true;
    return false;
}

/* The program's threads that have not answered. */
struct census {
    int threads;
    int silent;
    int running; /* Of the silent. */
};

/* A line of stat begins "NUMBER (NAME) STATE". */
static void count_thread(struct census *census, int thread)
{
    char text[64];
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", thread);
    FILE *file = fopen(text, "re");
    if (!file)
        return;
    const char *end = fgets(text, sizeof text, file) ? strrchr(text, ')') : NULL;
    fclose(file);
    if (!end || strstr(text, " (sinew-"))
        return;
    pthread_mutex_lock(&state.lock);
    bool is_silent = !has_answered(thread);
    pthread_mutex_unlock(&state.lock);
    census->threads++;
    census->silent += is_silent;
    census->running += is_silent && end[1] && end[2] == 'R';
}

static struct census take_census(void)
{
    struct census census = {0};
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return census;
    for (struct dirent *entry; (entry = readdir(threads));)
        if (isdigit((unsigned char)*entry->d_name))
            count_thread(&census, (int)strtol(entry->d_name, NULL, 10));
    closedir(threads);
    return census;
}

static void gather_answers(uint32_t question)
{
    struct timespec nap = clock_timespec(nap_ns);
    hang_question = question;
    if (engine_is_running()) /* Messages may lie unread while the program computes. */
        doorbell_ring(doorbells.my_index, BELL_THREAD);
    for (int naps = 0; naps < NAPS; naps++) {
        nanosleep(&nap, NULL);
        struct census census = take_census();
        if (census.threads > 0 && census.silent == 0)
            break;
    }
    pthread_mutex_lock(&state.lock);
    hang_question = 0;
    LIST_EACH (struct hang_note, note, &state.notes, link) {
        if (has_answered(note->thread))
            continue;
        struct answer *answer = allocate(1, sizeof *answer);
        copy_note(answer, note);
        list_append(&state.answers, &answer->link);
    }
    pthread_mutex_unlock(&state.lock);
}

/* Only one-sided calls leave the stack by a tail call. */
static const char *name_call(const struct call_site *site)
{
    if (*site->call)
        return site->call;
    return *site->caller ? "a put, get, atomic or quiet" : "a call";
}

static void print_answer(FILE *lines, const struct answer *answer)
{
    struct call_site site;
    place_find_call(answer->frames, answer->frame_count, &site);
    if (answer->is_own_thread)
        *site.caller = '\0';
    if (answer->thread != getpid())
        fprintf(lines, "thread %d: ", answer->thread);
    fputs(answer->call ? answer->call : name_call(&site), lines);
    uint64_t waited_ns = answer->began_ns ? clock_now_ns() - answer->began_ns : 0;
    if (answer->began_ns == HANG_POLLING)
        fputs(" is polling", lines);
    else
        fprintf(lines, " has waited %u.%u s", (unsigned)(waited_ns / SECOND_NS),
                (unsigned)(waited_ns % SECOND_NS / (SECOND_NS / 10)));
    fprintf(lines, " for %s", answer->sentence);
    if (*site.caller && !answer->call)
        fprintf(lines, "; called from %s", site.caller);
    fputc('\n', lines);
}

/* Other libraries keep sleeping threads, which are not worth a line beside a main one that waits.
 */
static void print_census(FILE *lines, struct census census)
{
    int asleep = census.silent - census.running;
    if (census.silent < census.threads) {
        if (census.running > 0 || (asleep > 0 && !has_answered(getpid())))
            fprintf(lines, "threads that are not waiting in Sinew: %d running, %d asleep\n",
                    census.running, asleep);
    } else if (census.threads > 0) {
        fprintf(lines, "is not waiting in Sinew: %sthe program is %s\n",
                engine_is_running() ? "" : "it has finalized, and ",
                census.running ? "running" : "asleep in the kernel");
    } else if (list_is_empty(&state.answers)) {
        fputs("is not waiting in Sinew\n", lines);
    }
}

static void print_report(FILE *lines)
{
    print_census(lines, take_census());
    int count = 0;
    LIST_EACH (struct answer, answer, &state.answers, link) {
        if (++count <= MOST_THREAD_LINES)
            print_answer(lines, answer);
        list_remove(&answer->link);
        free(answer);
    }
    if (count > MOST_THREAD_LINES)
        fprintf(lines, "%d more threads are waiting\n", count - MOST_THREAD_LINES);
    if (engine_is_running())
        hang_print_unreceived(lines);
}

static void report(uint32_t question)
{
    /* The first backtrace loads a library, for which no thread of the program must wait. */
    backtrace((void *[1]){NULL}, 1);
    gather_answers(question);
    char *text = NULL;
    size_t length = 0;
    FILE *lines = open_memstream(&text, &length);
    if (!lines)
        return;
    print_report(lines);
    fclose(lines);
    hang_speak_into(NULL);
    notice_lines(text);
    free(text);
}

static void report_when_asked(void *unused)
{
    (void)unused;
    for (uint32_t served = 0;;) {
        futex_wait(&state.requests, served, NEVER_NS);
        if (state.requests != served)
            report(served = state.requests);
    }
}

static void take_signal(int number)
{
    int saved = errno;
    (void)number;
    if (state.has_reporter) {
        state.requests++;
        futex_wake(&state.requests, 1);
    } else if (write(STDERR_FILENO, state.unstarted, strlen(state.unstarted)) < 0) {
        /* There is nobody to tell. */
    }
    errno = saved;
}

static void replace_handlers(void (*from)(int), void (*to)(int))
{
    struct sigaction action = {.sa_handler = to, .sa_flags = SA_RESTART | SA_ONSTACK};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction present;
        if (sigaction(signals[i], NULL, &present) == 0 && present.sa_handler == from)
            sigaction(signals[i], &action, NULL);
    }
}

/* A forked child is no rank. */
static void give_signals_back(void)
{
    replace_handlers(take_signal, SIG_DFL);
}

static void take_signals(void)
{
    replace_handlers(SIG_DFL, take_signal);
    pthread_atfork(NULL, NULL, give_signals_back);
}

/* The others may hang because this rank never starts, and the signal must not kill it. */
__attribute__((constructor)) static void answer_before_start(void)
{
    struct launcher_hints hints = launcher_hints();
    if (hints.size == 0 && !hints.may_be_several)
        return;
    size_t length = notice_prefix(state.unstarted, sizeof state.unstarted, hints.rank);
    snprintf(state.unstarted + length, sizeof state.unstarted - length,
             "is not waiting in Sinew: it has yet to call MPI_Init or shmem_init\n");
    take_signals();
}

void hang_start(const char *call)
{
    pthread_detach(thread_start(call, "sinew-explain", report_when_asked, NULL));
    state.has_reporter = true;
    take_signals();
}
