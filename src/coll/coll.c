/* The three ways to run a schedule: by a thread that waits, with the schedule cached; or by
 * whichever thread makes progress, once or many times. */
#include "coll/coll.h"
#include "coll/explain.h"
#include "coll/inquiry.h"
#include "coll/relay.h"
#include "coll/state.h"

#include "base/lock.h"
#include "core/engine.h"
#include "core/wait.h"

#include <stdlib.h>

enum {
    BROADCASTS_PER_STRETCH = 256
};

struct coll_request {
    _Atomic bool is_active;
    struct coll_group group; /* A copy, whose context may be the request's own. */
    struct series *series;   /* Of that context. */
    struct series own_series;
    enum parity parity;
    struct coll_call call;
    struct schedule schedule;
    struct execution execution;
    struct moment *moment; /* While profiling: how far it has got. Otherwise NULL. */
};

static struct {
    struct lock lock; /* Guards the list, the executions in it, and the taking of their tags. */
    struct list executions; /* Of the active requests. */
    _Atomic bool has_requests;
} background = {.executions = {&background.executions, &background.executions}};

static _Atomic int starts;
static bool has_started_before;

/* Neighbours must choose alike, but each has its own view of whether CPUs are short. */
static bool host_is_crowded;

/* All ranks must choose alike, but a launcher may give a variable only to those on its own host. */
static bool job_is_reproducible;
static bool job_is_profiled;

static void build(struct schedule *schedule, const struct coll_group *group,
                  const struct coll_call *call, bool blocks)
{
    struct situation situation = {.shape = &group->state->shape,
                                  .thresholds = &coll_thresholds,
                                  .member = group->member,
                                  .crowded = host_is_crowded,
                                  .reproducible = job_is_reproducible || group->spans_jobs};
    schedule_build(schedule, &situation, call);
    /* A relay carries no times, and names the ranks of one job. */
    if (!job_is_profiled && !group->spans_jobs)
        relay_substitute(schedule, group, call, blocks);
}

static uint64_t traits_of(const struct coll_call *call)
{
    const struct coll_reduction *reduction = call->reduction;
    uint64_t properties = reduction ? (unsigned)(reduction->commutes << 1 | reduction->exact) : 0;
    uint64_t identity = reduction ? (unsigned)(reduction->type << 8 | reduction->operation) : 0;
    return (uint64_t)call->root << 32 | identity << 8 | (uint64_t)call->kind << 4 |
           properties << 2 | (uint64_t)schedule_is_in_place(call) << 1 | 1;
}

static const struct schedule *find_schedule(struct coll_group *group, const struct coll_call *call)
{
    struct coll_state *state = group->state;
    uint64_t traits = traits_of(call);
    size_t element_bytes = call->reduction ? call->reduction->element_bytes : 0;
    for (struct plan *plan = state->plans; !call->varies && plan < state->plans + CACHED_PLANS;
         plan++)
        if (plan->traits == traits && plan->bytes == call->bytes &&
            plan->element_bytes == element_bytes)
            return &plan->schedule;
    struct plan *plan = &state->plans[state->next_evicted++ % CACHED_PLANS];
    plan->traits = call->varies ? 0 : traits;
    plan->bytes = call->bytes;
    plan->element_bytes = element_bytes;
    build(&plan->schedule, group, call, true);
    return &plan->schedule;
}

/* A relayed broadcast is not held back by credit. So after each stretch of them a barrier begins,
 * which must be over by the end of the next: nobody waits unless someone lags by a whole stretch.
 */
static void pace_broadcasts(struct coll_group *group)
{
    struct coll_state *state = group->state;
    if (++state->relayed_broadcasts % BROADCASTS_PER_STRETCH != 0)
        return;
    if (!state->pacer) {
        state->pacer = coll_prepare(group, &(struct coll_call){.kind = COLL_BARRIER});
        state->pacer->parity = EVEN_TAGS; /* It begins among the blocking calls. */
    }
    coll_wait(state->pacer);
    coll_begin(state->pacer);
}

void coll_run(struct coll_group *group, const struct coll_call *call)
{
    struct coll_state *state = group->state;
    if (UNLIKELY(
            atomic_exchange_explicit(&state->series.runner, &this_thread, memory_order_acquire)))
        fatal(NULL, "two threads are in collectives on the same team, active set or communicator; "
                    "give each thread its own");
    if (UNLIKELY(profile.is_on))
        profile_count_collective(call->bytes);
    else if (relay_suits_broadcast(&state->shape, call) && !group->spans_jobs)
        pace_broadcasts(group);
    struct execution *execution = &state->execution;
    execution_begin(execution, find_schedule(group, call), group, call,
                    series_take_tag(&state->series, EVEN_TAGS),
                    MESSAGE_ATTENDED | MESSAGE_EXPECTED);
    while (!execution_advance(execution))
        WAIT_FOR(execution_can_advance(execution), NULL, 0, execution_explain(execution));
    if (progress.has_network)
        progress_flush();
    atomic_store_explicit(&state->series.runner, NULL, memory_order_release);
}

struct coll_request *coll_prepare(struct coll_group *group, const struct coll_call *call)
{
    struct coll_request *request = allocate(1, sizeof *request);
    request->group = *group;
    request->series = &group->state->series;
    request->parity = ODD_TAGS;
    request->call = *call;
    build(&request->schedule, group, call, false);
    return request;
}

void coll_set_apart(struct coll_request *request, struct coll_group *group)
{
    request->group.context = coll_fresh_context(group);
    series_open(&request->own_series, request->group.context, NULL);
    request->series = &request->own_series;
    request->parity = EVEN_TAGS;
}

/* Called with the lock, for a request that is in the list. */
static void advance_request(struct coll_request *request)
{
    if (!execution_advance(&request->execution))
        return;
    list_remove(&request->execution.link);
    atomic_store(&background.has_requests, !list_is_empty(&background.executions));
    progress_background_end();
    /* Pairs with the acquire load in coll_is_done. */
    atomic_store_explicit(&request->is_active, false, memory_order_release);
}

static bool may_advance_here(const struct coll_request *request)
{
    const struct coll_reduction *reduction = request->call.reduction;
    return !reduction || !reduction->needs_program_thread || !this_thread.is_internal;
}

/* The program's operators run under the lock. */
static bool advance_requests(void)
{
    if (!atomic_load_explicit(&background.has_requests, memory_order_relaxed) ||
        progress_must_defer())
        return false;
    bool moved = false;
    lock_acquire(&background.lock);
    LIST_EACH (struct coll_request, request, &background.executions, execution.link) {
        if (UNLIKELY(profile.is_on))
            profile_stand_in(request->moment);
        if (may_advance_here(request) && execution_can_advance(&request->execution)) {
            advance_request(request);
            moved = true;
        }
    }
    if (UNLIKELY(profile.is_on))
        profile_stand_in(NULL);
    lock_release(&background.lock);
    return moved;
}

void coll_begin(struct coll_request *request)
{
    atomic_store_explicit(&request->is_active, true, memory_order_relaxed);
    progress_background_begin();

    lock_acquire(&background.lock);
    execution_begin(&request->execution, &request->schedule, &request->group, &request->call,
                    series_take_tag(request->series, request->parity), MESSAGE_EXPECTED);
    list_append(&background.executions, &request->execution.link);
    atomic_store(&background.has_requests, true);
    if (UNLIKELY(profile.is_on)) {
        profile_count_collective(request->call.bytes);
        profile_stand_in(request->moment = profile_branch());
    }
    advance_request(request);
    if (UNLIKELY(profile.is_on))
        profile_stand_in(NULL);
    lock_release(&background.lock);

    /* What came before the background work began woke nobody. */
    if (progress_poll() && atomic_load(&request->is_active))
        progress_notify_neighbour(engine.rank, true);
}

bool coll_is_done(struct coll_request *request)
{
    if (atomic_load_explicit(&request->is_active, memory_order_acquire))
        return false;
    if (UNLIKELY(request->moment))
        profile_observe(&request->moment);
    return true;
}

void coll_explain(struct coll_request *request)
{
    bool is_locked = hang_try_lock(&background.lock);
    if (is_locked && request->is_active)
        execution_explain(&request->execution);
    else
        hang_say("a nonblocking collective");
    if (is_locked)
        lock_release(&background.lock);
}

void coll_wait(struct coll_request *request)
{
    WAIT_FOR(coll_is_done(request), NULL, 0, coll_explain(request));
}

void coll_free(struct coll_request *request)
{
    if (request->series == &request->own_series)
        series_close(request->series);
    execution_destroy(&request->execution);
    schedule_destroy(&request->schedule);
    free(request);
}

/* The holder of the lock may be in one of the program's operators, and need this thread. */
static void review_stalled_calls(void)
{
    if (starts == 0 || !engine_is_intact() || !lock_try(&background.lock))
        return;
    inquiries_review(&background.executions);
    lock_release(&background.lock);
}

/* The bits that any member sets. Destroys the group, so no schedule from before the answer is kept.
 */
static uint8_t poll_members(struct coll_group *group, uint8_t mine)
{
    uint8_t any = mine;
    coll_combine(group, COLL_ALLREDUCE, &any, &any, 1, coll_reduction(COLL_BIT_OR, COLL_UINT8));
    coll_group_destroy(group);
    return any;
}

static void agree_on_settings(void)
{
    host_is_crowded = poll_members(
        coll_group_listed(COLL_HOST_CONTEXT, engine.neighbours, engine.neighbour_count),
        engine.oversubscribed);
    /* A spawned job inherits its parent's settings, but not its file. */
    bool wants_profile = engine.rank == 0 && *engine.settings.profile && !getenv("PMI_SPAWNED");
    uint8_t wishes = poll_members(coll_group_strided(COLL_JOB_CONTEXT, 0, 1, engine.size),
                                  (uint8_t)(wants_profile << 1 | engine.settings.reproducible));
    job_is_reproducible = wishes & 1;
    job_is_profiled = wishes >> 1;
}

static void start_profile(const char *call)
{
    struct profile_links links = profile_prepare(call, COLL_JOB_CONTEXT);
    coll_broadcast(&coll_world, &links, &links, sizeof links, 0);
    coll_barrier(&coll_world);
    profile_start(call, &links);
}

void coll_start(const char *call)
{
    if (starts++ > 0)
        return;
    inquiries_start();
    if (!has_started_before) {
        has_started_before = true;
        messages_start(call);
        progress_add_hook(advance_requests);
        agree_on_settings();
        wait_set_review(review_stalled_calls);
    }
    groups_open();
    if (profile.is_on)
        profile_resume();
    else if (job_is_profiled)
        start_profile(call);
}

void coll_stop(void)
{
    if (--starts > 0)
        return;
    if (profile.is_on)
        profile_stop();
    messages_drain();
    lock_acquire(&background.lock);
    inquiries_report_stray(&background.executions);
    lock_release(&background.lock);
    groups_close();
    execution_trim();
}
