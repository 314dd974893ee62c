/* Appends steps to a schedule, and keeps count of what it will need to run. */
#include "coll/builder.h"

#include "base/array.h"

static void add_step(struct builder *builder, struct step step)
{
    struct schedule *schedule = builder->schedule;
    schedule->steps =
        array_make_room(schedule->steps, &schedule->capacity, schedule->count + 1, sizeof step);
    schedule->steps[schedule->count++] = step;
}

static bool is_left_out(const struct builder *builder, size_t bytes)
{
    return bytes == 0 && builder->call->kind != COLL_BARRIER;
}

void add_send(struct builder *builder, const struct party *party, int peer, struct place from,
              size_t bytes)
{
    if (is_left_out(builder, bytes))
        return;
    int member = party_member(party, peer);
    add_step(builder,
             (struct step){.kind = STEP_SEND, .member = member, .bytes = bytes, .from = from});
    uint32_t open = ++builder->sends - builder->awaited_sends;
    builder->schedule->most_sends = MAX(builder->schedule->most_sends, open);
}

void add_receive(struct builder *builder, const struct party *party, int peer, struct place to,
                 size_t bytes)
{
    if (is_left_out(builder, bytes))
        return;
    int member = party_member(party, peer);
    add_step(builder,
             (struct step){.kind = STEP_RECEIVE, .member = member, .bytes = bytes, .to = to});
    uint32_t open = ++builder->receives - builder->awaited_receives;
    builder->schedule->most_receives = MAX(builder->schedule->most_receives, open);
}

void add_await(struct builder *builder, uint32_t sends, uint32_t receives)
{
    if (sends <= builder->awaited_sends && receives <= builder->awaited_receives)
        return;
    builder->awaited_sends = MAX(builder->awaited_sends, sends);
    builder->awaited_receives = MAX(builder->awaited_receives, receives);
    add_step(builder, (struct step){.kind = STEP_AWAIT,
                                    .sends = builder->awaited_sends,
                                    .receives = builder->awaited_receives});
}

void add_await_all(struct builder *builder)
{
    add_await(builder, builder->sends, builder->receives);
}

void add_copy(struct builder *builder, struct place to, struct place from, size_t bytes)
{
    if (bytes > 0 && !place_equals(to, from))
        add_step(builder, (struct step){.kind = STEP_COPY, .bytes = bytes, .to = to, .from = from});
}

void add_combine(struct builder *builder, struct place to, struct place left, struct place right,
                 size_t bytes)
{
    if (bytes > 0)
        add_step(builder,
                 (struct step){
                     .kind = STEP_COMBINE, .bytes = bytes, .to = to, .from = left, .right = right});
}

struct place take_scratch(struct builder *builder, size_t bytes)
{
    struct place place = {SPACE_SCRATCH, (ptrdiff_t)builder->scratch_top};
    builder->scratch_top += ROUND_UP(bytes, CACHE_LINE_BYTES);
    builder->schedule->scratch_bytes = MAX(builder->schedule->scratch_bytes, builder->scratch_top);
    return place;
}

void begin_crossing(struct builder *builder, const struct party *party, struct place output,
                    struct place input)
{
    add_await_all(builder);
    builder->schedule->crossing = (struct crossing){
        .first = builder->schedule->count, .party = *party, .input = input, .output = output};
}

void end_crossing(struct builder *builder)
{
    add_await_all(builder);
    builder->schedule->crossing.end = builder->schedule->count;
}

size_t segment_bytes(const struct builder *builder, const struct party *party)
{
    const struct thresholds *thresholds = builder->thresholds;
    size_t bytes =
        party->on_one_host ? thresholds->host_segment_bytes : thresholds->network_segment_bytes;
    const struct coll_reduction *reduction = builder->call->reduction;
    return reduction ? ROUND_UP(bytes, reduction->element_bytes) : bytes;
}
