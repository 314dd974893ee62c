/* Finds whom the step at which a schedule has stopped is waiting for. */
#include "coll/explain.h"

#include "coll/relay.h"
#include "core/hang_words.h"
#include "core/network.h"

/* Steps begin in order, so the nth of a kind has the nth request. */
static void gather_unfinished(const struct execution *execution, enum step_kind kind,
                              const struct traffic *traffic, uint32_t awaited)
{
    const struct schedule *schedule = execution->schedule;
    uint32_t number = traffic->begun;
    for (const struct step *step = execution->next;
         step-- > schedule->steps && number > traffic->finished;)
        if (step->kind == kind && --number < awaited &&
            !message_seems_done(&traffic->requests[number & (traffic->capacity - 1)]))
            hang_gather_rank(coll_group_rank(execution->group, step->member));
}

static void gather_relay_sources(const struct execution *execution)
{
    const struct schedule *schedule = execution->schedule;
    const struct relay_program *program = &schedule->relay->program;
    struct lock *lock = &network.lanes[LANE_URGENT].lock;
    if (schedule->relay->role == RELAY_CATCHES) {
        hang_gather_rank(coll_group_rank(execution->group, schedule->crossing.party.root_member));
    } else if (hang_try_lock(lock)) {
        for (int input = 0; input < program->input_count; input++)
            if (!(execution->relay.inputs_seen >> input & 1))
                hang_gather_rank(program->sources[input]);
        lock_release(lock);
    }
}

void execution_explain(const struct execution *execution)
{
    const struct coll_group *group = execution->group;
    if (execution->is_relaying) {
        gather_relay_sources(execution);
    } else {
        gather_unfinished(execution, STEP_RECEIVE, &execution->receives, execution->next->receives);
        gather_unfinished(execution, STEP_SEND, &execution->sends, execution->next->sends);
    }
    if (!hang_say_ranks(""))
        hang_say("other ranks");
    hang_say(" in %scollective %d", execution->tag % 2 ? "nonblocking " : "",
             execution->tag / 2 + 1);
    if (hang_say_context(" on ", group->context, -1))
        return;
    for (int member = 0; member < group->size; member++)
        hang_gather_rank(coll_group_rank(group, member));
    hang_say_ranks(" among ");
}
