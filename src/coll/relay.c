/* Compiles a schedule's crossing into a relay's program, or lays out a broadcast's route. */
#include "coll/relay.h"

#include "base/error.h"
#include "coll/builder.h"
#include "coll/state.h"
#include "coll/tree.h"

/* Recursive doubling among more would not fit a program. */
enum {
    MOST_HOSTS_IN_PROGRAM = 8192
};

/* Steps overwrite places, but a relay's values arrive in any order, so each gets a name of its own.
 * This tracks which value each place holds. */
struct compiler {
    struct relay_program *program;
    uint8_t next_value;
    uint16_t needs;
    int binding_count;
    struct binding {
        struct place place;
        uint8_t value;
    } bindings[2 * RELAY_VALUES];
};

static void bind_place(struct compiler *compiler, struct place place, uint8_t value)
{
    compiler->bindings[compiler->binding_count++] = (struct binding){place, value};
}

/* A barrier's places hold nothing, and any value will do. */
static uint8_t value_at(const struct compiler *compiler, struct place place)
{
    for (int i = compiler->binding_count - 1; i >= 0; i--)
        if (place_equals(compiler->bindings[i].place, place))
            return compiler->bindings[i].value;
    return RELAY_OWN_VALUE;
}

static void emit(struct compiler *compiler, struct relay_step step)
{
    step.needs = compiler->needs;
    compiler->program->steps[compiler->program->step_count++] = step;
}

static void compile_step(struct compiler *compiler, const struct coll_group *group,
                         const struct step *step, uint32_t earlier_receives)
{
    struct relay_program *program = compiler->program;
    uint8_t from = value_at(compiler, step->from);
    uint16_t rank = (uint16_t)coll_group_rank(group, step->member);
    switch (step->kind) {
    case STEP_SEND:
        emit(compiler, (struct relay_step){.kind = RELAY_SEND, .left = from, .rank = rank});
        break;
    case STEP_RECEIVE:
        program->sources[program->input_count++] = rank;
        bind_place(compiler, step->to, program->input_count);
        break;
    case STEP_AWAIT:
        compiler->needs = (uint16_t)((1U << (step->receives - earlier_receives)) - 1);
        break;
    case STEP_COMBINE:
        emit(compiler, (struct relay_step){.kind = RELAY_COMBINE,
                                           .to = compiler->next_value,
                                           .left = from,
                                           .right = value_at(compiler, step->right)});
        bind_place(compiler, step->to, compiler->next_value++);
        break;
    default:
        bind_place(compiler, step->to, from);
        break;
    }
}

static uint32_t count_steps(const struct schedule *schedule, size_t first, size_t end,
                            enum step_kind kind)
{
    uint32_t count = 0;
    for (size_t i = first; i < end; i++)
        count += schedule->steps[i].kind == kind;
    return count;
}

static void compile(struct relay_program *program, const struct schedule *schedule,
                    const struct coll_group *group)
{
    const struct crossing *crossing = &schedule->crossing;
    struct compiler compiler = {.program = program, .next_value = RELAY_INPUTS + 1};
    uint32_t earlier_receives = count_steps(schedule, 0, crossing->first, STEP_RECEIVE);
    bind_place(&compiler, crossing->input, RELAY_OWN_VALUE);
    for (size_t i = crossing->first; i < crossing->end; i++)
        compile_step(&compiler, group, &schedule->steps[i], earlier_receives);
    emit(&compiler, (struct relay_step){.kind = RELAY_WAIT});
    program->result = value_at(&compiler, crossing->output);
}

static bool find_arithmetic(const struct coll_reduction *reduction, struct arithmetic *arithmetic)
{
    static const struct {
        enum coll_operator coll;
        enum arithmetic_operator relay;
    } operators[] = {
        {COLL_SUM, ARITHMETIC_SUM},   {COLL_MIN, ARITHMETIC_MIN},
        {COLL_MAX, ARITHMETIC_MAX},   {COLL_BIT_AND, ARITHMETIC_AND},
        {COLL_BIT_OR, ARITHMETIC_OR}, {COLL_BIT_XOR, ARITHMETIC_XOR},
    };
    enum arithmetic_class number_class = reduction->type <= COLL_INT64    ? ARITHMETIC_SIGNED
                                         : reduction->type <= COLL_UINT64 ? ARITHMETIC_UNSIGNED
                                                                          : ARITHMETIC_REAL;
    for (size_t i = 0; i < COUNT_OF(operators) && reduction->type <= COLL_DOUBLE; i++) {
        if (operators[i].coll == reduction->operation) {
            *arithmetic = (struct arithmetic){operators[i].relay, number_class,
                                              (uint8_t)(8 * reduction->element_bytes)};
            return true;
        }
    }
    return false;
}

static struct relay_plan *plan_program(const struct schedule *schedule,
                                       const struct coll_group *group, const struct coll_call *call)
{
    struct arithmetic arithmetic = {0};
    if (call->bytes > RELAY_VALUE_BYTES || schedule->crossing.party.count > MOST_HOSTS_IN_PROGRAM ||
        (call->reduction && !find_arithmetic(call->reduction, &arithmetic)))
        return NULL;
    struct relay_plan *plan = allocate(1, sizeof *plan);
    plan->role = RELAY_RUNS_PROGRAM;
    plan->program.arithmetic = arithmetic;
    plan->program.value_bytes = (uint8_t)call->bytes;
    compile(&plan->program, schedule, group);
    return plan;
}

/* The same tree as the schedule's own broadcast. */
static void add_hops(struct relay_plan *plan, const struct coll_group *group,
                     const struct party *party, int index)
{
    struct tree_path path = tree_path_of(party->count, index, party->root);
    for (const struct tree_meeting *child = path.children; child < path.children + path.child_count;
         child++) {
        plan->hops[plan->hop_count++] =
            (struct relay_hop){(uint16_t)coll_group_rank(group, party_member(party, child->peer)),
                               (uint16_t)(child->end - child->first - 1)};
        add_hops(plan, group, party, child->peer);
    }
}

static struct relay_plan *plan_broadcast(const struct party *party, const struct coll_group *group)
{
    bool is_root = party->me == party->root;
    size_t hops = is_root ? (size_t)party->count - 1 : 0;
    struct relay_plan *plan = allocate(1, sizeof *plan + hops * sizeof *plan->hops);
    plan->role = is_root ? RELAY_SPREADS : RELAY_CATCHES;
    if (is_root)
        add_hops(plan, group, party, party->root);
    return plan;
}

void relay_substitute(struct schedule *schedule, const struct coll_group *group,
                      const struct coll_call *call, bool paced)
{
    const struct crossing *crossing = &schedule->crossing;
    if (crossing->end == 0)
        return;
    struct relay_plan *plan = NULL;
    if (call->kind != COLL_BROADCAST)
        plan = plan_program(schedule, group, call);
    else if (paced && relay_suits_broadcast(&group->state->shape, call))
        plan = plan_broadcast(&crossing->party, group);
    if (!plan)
        return;
    plan->bytes = call->bytes;
    plan->sends = count_steps(schedule, crossing->first, crossing->end, STEP_SEND);
    plan->receives = count_steps(schedule, crossing->first, crossing->end, STEP_RECEIVE);
    schedule->relay = plan;
    schedule->steps[crossing->first] =
        (struct step){.kind = STEP_RELAY, .from = crossing->input, .to = crossing->output};
}
