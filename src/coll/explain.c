/* Finds whom the step at which a schedule has stopped is waiting for. */
#include "coll/explain.h"

#include "coll/relay.h"
#include "core/hang/words.h"
#include "core/network.h"

static void gather_awaited(void *unused, const struct awaited *awaited)
{
    (void)unused;
    hang_gather_rank(awaited->rank);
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
    if (execution->is_relaying)
        gather_relay_sources(execution);
    else
        execution_each_awaited(execution, gather_awaited, NULL);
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
