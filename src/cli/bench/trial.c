/* A trial goes in rounds. Each member attends to its child until that ends or needs the others,
 * and then all share their state and their news. */
#include "cli/bench/trial.h"

#include "base/clock.h"
#include "cli/bench/starter.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The longest round. A failure elsewhere goes unnoticed for so long. */
#define ROUND_NS (2 * SECOND_NS)
/* For a peer that has measured everything to remove its files and end. */
#define PEER_ENDING_NS SECOND_NS

/* A member's bulletin is one of these, and then its news or the cause of its failure. */
enum state {
    STATE_IDLE = 'i',
    STATE_BUSY = 'b',
    STATE_FAILED = 'f',
};

struct attendance {
    struct trial *trial;
    const struct starter *starter;
    bool is_good; /* On this member. */
    struct error own_error;

    bool is_busy; /* On any. */
    bool has_failed;
    struct error error;
};

void trial_add_arguments(const struct trial *trial, struct word_list *command)
{
    word_list_add(command, "%s", trial->order->name);
    word_list_add(command, "%.9g", trial->order->seconds);
    word_list_add(command, "%zu", trial->order->bytes);
}

int trial_count_neighbours(const struct trial *trial, int rank)
{
    const int *host_of = trial->crew->host_of;
    int end = rank;
    while (end < trial->size && host_of[trial->members[end]] == host_of[trial->members[rank]])
        end++;
    return end - rank;
}

static void choose_members(struct trial *trial)
{
    const struct crew *crew = trial->crew;
    enum trial_scope scope = trial->order->scope;
    int most = scope == SCOPE_PAIR ? 2 : crew->launcher.size;
    bool takes_only_leaders = scope != SCOPE_ALL && crew->host_count > 1;
    trial->members = allocate((size_t)most, sizeof *trial->members);
    trial->rank = -1;
    for (int host = 0; host < crew->host_count; host++) {
        for (int member = 0; member < crew->launcher.size && trial->size < most; member++) {
            if (crew->host_of[member] != host ||
                (takes_only_leaders && member != crew->hosts[host].leader))
                continue;
            if (member == crew->launcher.rank)
                trial->rank = trial->size;
            trial->members[trial->size++] = member;
        }
    }
}

/* Returns when the others should hear from this member. */
static bool attend(struct trial *trial, const struct starter *starter, struct error *error)
{
    uint64_t deadline_ns = clock_now_ns() + ROUND_NS;
    while (trial->has_child) {
        if (!child_is_running(&trial->child))
            return child_succeeded(&trial->child, error);
        if (!trial->awaits_child || trial->is_held || trial->has_urgent_news ||
            clock_now_ns() >= deadline_ns)
            break;
        struct pollfd waits[] = {
            {.fd = trial->requests, .events = POLLIN},
            {.fd = trial->child.endings, .events = POLLIN},
        };
        poll(waits, COUNT_OF(waits), milliseconds_until(deadline_ns));
        if (waits[0].revents && !starter->read_requests(trial, error))
            return false;
    }
    return true;
}

static void receive_bulletin(void *argument, int member, const void *bytes, size_t length)
{
    struct attendance *attendance = argument;
    struct trial *trial = attendance->trial;
    char *bulletin = memcpy(allocate(length + 2, 1), bytes, length), *rest = bulletin + 1;
    attendance->is_busy |= *bulletin == STATE_BUSY;
    if (*bulletin == STATE_FAILED && !attendance->has_failed) {
        error_set(&attendance->error, "on %s: %.440s", trial->crew->members[member].host.name,
                  rest);
        attendance->has_failed = true;
    }
    bool is_others = member != trial->crew->launcher.rank &&
                     (*bulletin == STATE_BUSY || *bulletin == STATE_IDLE);
    for (char *line; is_others && attendance->is_good && (line = strtok_r(rest, "\n", &rest));)
        attendance->is_good =
            attendance->starter->take_news(trial, member, line, &attendance->own_error);
    free(bulletin);
}

static enum state own_state(const struct attendance *attendance)
{
    const struct trial *trial = attendance->trial;
    if (!attendance->is_good)
        return STATE_FAILED;
    return trial->awaits_child && trial->child.process ? STATE_BUSY : STATE_IDLE;
}

static void share_bulletins(struct attendance *attendance)
{
    struct trial *trial = attendance->trial;
    enum state state = own_state(attendance);
    char bulletin[1 + TRIAL_NEWS_BYTES];
    bulletin[0] = (char)state;
    char *end =
        stpcpy(bulletin + 1, state == STATE_FAILED ? attendance->own_error.text : trial->news);
    *trial->news = '\0';
    trial->has_urgent_news = false;
    attendance->is_busy = false;
    crew_exchange(trial->crew, bulletin, (size_t)(end - bulletin), receive_bulletin, attendance);
}

/* A peer is not judged by its end: MPICH over UCX may never leave MPI_Finalize. */
static bool is_complete_peer(const struct trial *trial)
{
    return trial->rank == 0 && trial->has_child && trial->library->kind != LIBRARY_SINEW &&
           child_has_printed(&trial->child, "\ncomplete\n");
}

static bool conduct(struct trial *trial, struct error *error)
{
    bool is_open_mpi = trial->library->kind == LIBRARY_OPEN_MPI;
    const struct starter *starter = is_open_mpi ? &mpirun_starter : &pmi_starter;
    struct attendance attendance = {.trial = trial, .starter = starter};
    struct error *own_error = &attendance.own_error;
    double limit = trial->order->limit_seconds;
    uint64_t deadline_ns = clock_now_ns() + (uint64_t)(limit * SECOND_NS);
    attendance.is_good = starter->start(trial, own_error);
    do {
        attendance.is_good = attendance.is_good && attend(trial, starter, own_error);
        if (is_complete_peer(trial)) {
            uint64_t ending_ns = clock_now_ns() + PEER_ENDING_NS;
            deadline_ns = MIN(deadline_ns, ending_ns);
        }
        if (attendance.is_good && (trial->child.process || trial->rank == 0) &&
            clock_now_ns() > deadline_ns)
            attendance.is_good = error_set(own_error, "it had not ended after %.0f s", limit);
        share_bulletins(&attendance);
    } while (attendance.is_busy && !attendance.has_failed);
    starter->finish(trial);
    *error = attendance.error;
    return !attendance.has_failed || is_complete_peer(trial);
}

static bool take_part(struct crew *crew, const struct library *libraries,
                      const struct trial_order *order, struct child_output *output,
                      struct error *error)
{
    struct trial trial = {
        .crew = crew, .library = &libraries[order->library], .order = order, .requests = -1};
    snprintf(trial.store_name, sizeof trial.store_name, "bench_%" PRIx64, order->id);
    choose_members(&trial);
    bool is_built = trial.rank < 0 || !crew_is_leader(crew) ||
                    library_build(trial.library, order->program, error);
    bool is_good = crew_agree(crew, is_built, error) && conduct(&trial, error);
    *output = trial.has_child ? child_finish(&trial.child) : (struct child_output){0};
    if (trial.requests >= 0)
        close(trial.requests);
    free(trial.members);
    return is_good;
}

/* An order with no program dismisses the crew. */
static void receive_order(void *order, int member, const void *bytes, size_t length)
{
    if (member == 0 && length == sizeof(struct trial_order))
        memcpy(order, bytes, length);
}

bool trial_run(struct crew *crew, const struct library *libraries, const struct trial_order *order,
               struct child_output *output, struct error *error)
{
    crew_exchange(crew, order, sizeof *order, receive_order, &(struct trial_order){0});
    return take_part(crew, libraries, order, output, error);
}

void trial_dismiss(struct crew *crew)
{
    crew_exchange(crew, NULL, 0, receive_order, NULL);
}

void trial_serve(struct crew *crew, const struct library *libraries)
{
    for (;;) {
        struct trial_order order = {0};
        crew_exchange(crew, NULL, 0, receive_order, &order);
        if (!*order.program)
            return;
        struct child_output output;
        struct error known_to_member_0;
        take_part(crew, libraries, &order, &output, &known_to_member_0);
        child_output_free(&output);
    }
}
