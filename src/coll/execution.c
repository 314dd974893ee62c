/* The interpreter of schedules, and their scratch memory. */
#include "coll/execution.h"

#include "base/error.h"
#include "coll/relay.h"

#include <stdlib.h>
#include <string.h>

/* An execution keeps a small scratch buffer to itself. One larger buffer is kept for the whole
 * process, since fresh pages cost more than the collective that uses them. */
#define PRIVATE_SCRATCH_BYTES (32 * KIB)
#define SPARE_SCRATCH_BYTES (32 * MIB)

struct scratch {
    size_t bytes;
    _Alignas(CACHE_LINE_BYTES) char memory[];
};

static _Atomic(struct scratch *) spare;

COLD static struct scratch *find_scratch(size_t bytes)
{
    struct scratch *scratch = bytes > PRIVATE_SCRATCH_BYTES ? atomic_exchange(&spare, NULL) : NULL;
    if (scratch && scratch->bytes >= bytes)
        return scratch;
    free(scratch);
    scratch = aligned_alloc(CACHE_LINE_BYTES, sizeof *scratch + bytes);
    if (!scratch)
        fatal(NULL, "no memory for a collective's %zu bytes of work space", bytes);
    scratch->bytes = bytes;
    return scratch;
}

static void give_up_scratch(struct execution *execution)
{
    struct scratch *scratch = execution->scratch;
    execution->scratch = NULL;
    free(scratch->bytes <= SPARE_SCRATCH_BYTES ? atomic_exchange(&spare, scratch) : scratch);
}

void execution_trim(void)
{
    free(atomic_exchange(&spare, NULL));
}

COLD static void grow_traffic(struct traffic *traffic, uint32_t needed)
{
    while (traffic->capacity < needed)
        traffic->capacity = MAX(2 * traffic->capacity, 1);
    free(traffic->requests);
    traffic->requests = allocate(traffic->capacity, sizeof *traffic->requests);
}

static void reset_traffic(struct traffic *traffic, uint32_t needed)
{
    if (UNLIKELY(traffic->capacity < needed))
        grow_traffic(traffic, needed);
    traffic->begun = 0;
    traffic->finished = 0;
}

void execution_begin(struct execution *execution, const struct schedule *schedule,
                     const struct coll_group *group, const struct coll_call *call, int tag,
                     unsigned flags)
{
    execution->next = schedule->steps;
    execution->end = schedule->count > 0 ? schedule->steps + schedule->count : schedule->steps;
    execution->schedule = schedule;
    execution->group = group;
    execution->reduction = call->reduction;
    execution->mismatch = call->mismatch;
    execution->tag = tag;
    execution->flags = flags;
    reset_traffic(&execution->sends, schedule->most_sends);
    reset_traffic(&execution->receives, schedule->most_receives);

    if (UNLIKELY(!execution->scratch || execution->scratch->bytes < schedule->scratch_bytes)) {
        free(execution->scratch);
        execution->scratch = find_scratch(schedule->scratch_bytes);
    }
    execution->spaces[SPACE_SOURCE] = (char *)call->source;
    execution->spaces[SPACE_DESTINATION] = call->destination;
    execution->spaces[SPACE_SCRATCH] = execution->scratch->memory;
}

void execution_destroy(struct execution *execution)
{
    free(execution->sends.requests);
    free(execution->receives.requests);
    free(execution->scratch);
}

/* A barrier's buffers are NULL, and C defines no arithmetic on that. */
static char *locate(const struct execution *execution, struct place place)
{
    return (char *)((uintptr_t)execution->spaces[place.space] + (uintptr_t)place.offset);
}

static struct match_key key_for(const struct execution *execution, const struct step *step)
{
    const struct coll_group *group = execution->group;
    return (struct match_key){group->context, coll_group_rank(group, step->member), execution->tag};
}

static struct message_request *request_at(const struct traffic *traffic, uint32_t number)
{
    return &traffic->requests[number & (traffic->capacity - 1)];
}

/* The first cause is the one to tell. */
static void note_mismatch(const struct execution *execution, const char *cause, bool can_go_on)
{
    if (!execution->mismatch || !can_go_on)
        fatal(NULL, "%s; " COLL_CURE, cause);
    if (!execution->mismatch->cause)
        execution->mismatch->cause = allocate_text(cause, strlen(cause));
}

COLD static void note_wrong_size(const struct execution *execution, int rank, size_t bytes,
                                 size_t expected_bytes, bool can_go_on)
{
    struct error cause;
    error_set(&cause, "rank %d sent %zu bytes in a collective where %zu were expected", rank, bytes,
              expected_bytes);
    note_mismatch(execution, cause.text, can_go_on);
}

static void check_length(const struct execution *execution, const struct message_request *receive)
{
    size_t bytes = receive->status.bytes;
    if (UNLIKELY(bytes != receive->capacity) &&
        (bytes > receive->capacity || !execution->schedule->allows_room))
        note_wrong_size(execution, receive->status.rank, bytes, receive->capacity, true);
}

ALWAYS_INLINE bool has_finished(struct execution *execution, uint32_t count, bool receives)
{
    struct traffic *traffic = receives ? &execution->receives : &execution->sends;
    for (; traffic->finished < count; traffic->finished++) {
        struct message_request *request = request_at(traffic, traffic->finished);
        if (!message_is_done(request))
            return false;
        if (receives)
            check_length(execution, request);
    }
    return true;
}

bool execution_can_advance(struct execution *execution)
{
    if (execution->is_relaying)
        return completion_is_done(&execution->relay.done);
    return has_finished(execution, execution->next->receives, true) &&
           has_finished(execution, execution->next->sends, false);
}

static void enter_relay(struct execution *execution, const char *input, char *output)
{
    const struct relay_plan *plan = execution->schedule->relay;
    struct relay_name name = {execution->group->context, (uint32_t)execution->tag};
    execution->is_relaying = true;
    switch (plan->role) {
    case RELAY_RUNS_PROGRAM:
        carrier_begin_relay(&execution->relay, name, &plan->program, input, output);
        break;
    case RELAY_CATCHES:
        carrier_catch_spread(&execution->relay, name, output, plan->bytes);
        break;
    case RELAY_SPREADS:
        execution->relay.disagreeing_rank = -1;
        carrier_spread(name, input, plan->bytes, plan->hops, plan->hop_count);
        break;
    }
}

static void skip_traffic(struct traffic *traffic, uint32_t count)
{
    traffic->begun += count;
    traffic->finished += count;
}

/* Only a broadcast can go on, since its value has been passed on already. */
COLD static void report_disagreement(const struct execution *execution)
{
    const struct relay *relay = &execution->relay;
    if (relay->disagreeing_bytes != relay->bytes) {
        note_wrong_size(execution, relay->disagreeing_rank, relay->disagreeing_bytes, relay->bytes,
                        execution->schedule->relay->role == RELAY_CATCHES);
        return;
    }
    fatal(NULL, "rank %d is in a different collective from this one of %u bytes; " COLL_CURE,
          relay->disagreeing_rank, relay->bytes);
}

/* Once the relay is done, moves to the last of the steps that it stood for. */
static bool take_relay_step(struct execution *execution, const char *input, char *output)
{
    const struct schedule *schedule = execution->schedule;
    if (!execution->is_relaying)
        enter_relay(execution, input, output);
    if (!completion_is_done(&execution->relay.done))
        return false;
    if (UNLIKELY(execution->relay.disagreeing_rank >= 0))
        report_disagreement(execution);
    execution->is_relaying = false;
    skip_traffic(&execution->sends, schedule->relay->sends);
    skip_traffic(&execution->receives, schedule->relay->receives);
    execution->next = &schedule->steps[schedule->crossing.end - 1];
    return true;
}

/* Returns false if the step must wait. */
static bool take_step(struct execution *execution, const struct step *step)
{
    const struct coll_reduction *reduction = execution->reduction;
    char *to = locate(execution, step->to);
    const char *from = locate(execution, step->from);
    switch (step->kind) {
    case STEP_SEND:
        message_send(request_at(&execution->sends, execution->sends.begun++),
                     key_for(execution, step), from, step->bytes, execution->flags);
        break;
    case STEP_RECEIVE:
        message_receive(request_at(&execution->receives, execution->receives.begun++),
                        key_for(execution, step), to, step->bytes, execution->flags);
        break;
    case STEP_AWAIT:
        return execution_can_advance(execution);
    case STEP_RELAY:
        return take_relay_step(execution, from, to);
    case STEP_COPY:
        if (to != from)
            memcpy(to, from, step->bytes);
        break;
    case STEP_COMBINE:
        reduction->apply(reduction, to, from, locate(execution, step->right),
                         step->bytes / reduction->element_bytes);
        break;
    }
    return true;
}

bool execution_advance(struct execution *execution)
{
    for (; execution->next != execution->end; execution->next++)
        if (!take_step(execution, execution->next))
            return false;
    if (UNLIKELY(execution->scratch->bytes > PRIVATE_SCRATCH_BYTES))
        give_up_scratch(execution);
    return true;
}

/* Steps begin in order, so the nth of a kind has the nth request. */
static void visit_unfinished(const struct execution *execution, bool receives,
                             awaited_visitor *visit, void *argument)
{
    const struct traffic *traffic = receives ? &execution->receives : &execution->sends;
    const struct step *step = execution->next;
    uint32_t awaited = receives ? step->receives : step->sends;
    for (uint32_t number = traffic->begun;
         step > execution->schedule->steps && number > traffic->finished;) {
        if ((--step)->kind != (receives ? STEP_RECEIVE : STEP_SEND) || --number >= awaited)
            continue;
        struct message_request *request = request_at(traffic, number);
        if (!message_seems_done(request))
            visit(argument, &(struct awaited){key_for(execution, step).rank, receives, request});
    }
}

void execution_each_awaited(const struct execution *execution, awaited_visitor *visit,
                            void *argument)
{
    if (execution->next == &execution->last_await)
        return;
    visit_unfinished(execution, true, visit, argument);
    visit_unfinished(execution, false, visit, argument);
}

static void withdraw(const struct traffic *traffic)
{
    for (uint32_t number = traffic->finished; number < traffic->begun; number++)
        if (!message_is_done(request_at(traffic, number)))
            message_cancel(request_at(traffic, number));
}

void execution_abandon(struct execution *execution, const char *cause)
{
    note_mismatch(execution, cause, !execution->is_relaying);
    withdraw(&execution->sends);
    withdraw(&execution->receives);
    execution->last_await = (struct step){
        .kind = STEP_AWAIT, .sends = execution->sends.begun, .receives = execution->receives.begun};
    execution->next = &execution->last_await;
    execution->end = execution->next + 1;
}
