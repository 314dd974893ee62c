/* The host's part in relays: arming cells, running whatever steps the reflex has not, keeping
 * values that come early, and adopting the frames that the reflex sent. */
#include "wire/channel.h"

#include <string.h>

/* A value for a call that this rank has not entered yet. */
struct early_value {
    struct list link;
    struct relay_name name;
    uint32_t source;
    uint32_t bytes;
    char value[];
};

static void send_value(struct wire *wire, uint32_t peer, struct relay_header header,
                       const void *value, const void *hops)
{
    uint32_t bytes = relay_argument_bytes(header.value_bytes, header.hop_count);
    char *arguments = submit_alone(wire, peer, operation_word(OPERATION_RELAY, bytes, 0), bytes);
    memset(arguments, 0, bytes);
    memcpy(arguments, &header, sizeof header);
    if (header.value_bytes > 0)
        memcpy(arguments + sizeof header, value, header.value_bytes);
    if (header.hop_count > 0)
        memcpy(arguments + relay_argument_bytes(header.value_bytes, 0), hops,
               header.hop_count * sizeof(struct relay_hop));
}

/* Sends a value along the hops of a route from number `first` on. */
static void pass_on(struct wire *wire, struct relay_header header, const void *value,
                    const char *hops, uint32_t first)
{
    struct relay_hop hop;
    for (uint32_t index = first; index < header.hop_count; index += 1U + hop.hops_beyond) {
        memcpy(&hop, hops + index * sizeof hop, sizeof hop);
        if (!relay_hop_is_good(hop, index, header.hop_count, wire->config.peer_count) ||
            hop.rank == wire->config.rank)
            return;
        send_value(wire, hop.rank,
                   (struct relay_header){header.name, header.value_bytes, hop.hops_beyond}, value,
                   hops + (index + 1) * sizeof hop);
    }
}

void wire_spread(struct wire *wire, struct relay_name name, const void *value, size_t bytes,
                 const struct relay_hop *hops, size_t hop_count)
{
    pass_on(wire, (struct relay_header){name, (uint16_t)bytes, (uint16_t)hop_count}, value,
            (const char *)hops, 0);
}

/* The reflex owns a cell only while it runs, and nothing preempts it. */
static void take_cell(struct relay_cell *cell)
{
    while (!relay_cell_claim(cell))
        cpu_relax();
}

static void run_steps(struct wire *wire, struct relay_cell *cell)
{
    for (const struct relay_step *step; (step = relay_ready_step(cell)); cell->next_step++) {
        if (step->kind == RELAY_SEND)
            send_value(wire, step->rank,
                       (struct relay_header){cell->name, cell->program.value_bytes, 0},
                       relay_value(cell, step->left), NULL);
        for (uint32_t i = 0; step->kind == RELAY_COMBINE && i < relay_element_count(&cell->program);
             i++)
            relay_combine_element(cell, step, i, arithmetic_apply);
    }
}

static bool is_shared(const struct wire *wire, const struct relay_cell *cell)
{
    return (uintptr_t)cell - (uintptr_t)wire->config.cells < RELAY_CELLS * sizeof *cell;
}

static void finish(struct wire *wire, struct relay *relay, const void *result)
{
    struct relay_cell *cell = relay->cell;
    if (result && relay->bytes > 0)
        memcpy(relay->output, result, relay->bytes);
    if (cell) {
        take_cell(cell);
        cell->is_armed = false;
        relay_cell_release(cell);
        if (!is_shared(wire, cell))
            pool_give(&wire->cells, cell);
    }
    list_remove(&relay->link);
    completion_signal(&relay->done);
}

static int input_from(const struct relay_program *program, uint32_t source)
{
    for (int input = 0; input < program->input_count; input++)
        if (program->sources[input] == source)
            return input;
    return -1;
}

/* The reflex may have taken this value, and the steps after it, already. A relay still finishes
 * only when the host has seen every input, since by then it has adopted all that the reflex sent.
 */
static bool give(struct wire *wire, struct relay *relay, uint32_t source, const char *value,
                 uint32_t bytes)
{
    struct relay_cell *cell = relay->cell;
    int input = cell ? input_from(&cell->program, source) : 0;
    if (bytes != relay->bytes || input < 0) {
        relay->disagreeing_rank = (int)source;
        relay->disagreeing_bytes = bytes;
        finish(wire, relay, NULL);
        return true;
    }
    if (cell) {
        uint64_t words[RELAY_VALUE_WORDS] = {0};
        memcpy(words, value, bytes);
        take_cell(cell);
        relay_deposit(cell, (uint32_t)input, words);
        run_steps(wire, cell);
        relay_cell_release(cell);
        relay->inputs_seen |= 1U << input;
        if (relay->inputs_seen != (1U << cell->program.input_count) - 1)
            return false;
        value = (const char *)relay_value(cell, cell->program.result);
    }
    finish(wire, relay, value);
    return true;
}

static void enter(struct wire *wire, struct relay *relay)
{
    relay->disagreeing_rank = -1;
    completion_expect(&relay->done);
    list_append(&wire->relays, &relay->link);
    struct relay_name name = relay->name;
    LIST_EACH (struct early_value, early, &wire->early_values, link) {
        if (!relay_names_equal(early->name, name))
            continue;
        bool finished = give(wire, relay, early->source, early->value, early->bytes);
        list_remove(&early->link);
        free(early);
        if (finished)
            return;
    }
}

void wire_catch_spread(struct wire *wire, struct relay *relay, struct relay_name name, void *output,
                       size_t bytes)
{
    *relay = (struct relay){.name = name, .output = output, .bytes = (uint32_t)bytes};
    enter(wire, relay);
}

static struct relay_cell *find_cell(struct wire *wire)
{
    for (int i = 0; wire->config.cells && i < RELAY_CELLS; i++)
        if (!wire->config.cells[i].is_armed)
            return &wire->config.cells[i];
    struct relay_cell *cell = pool_take(&wire->cells);
    cell->is_owned = false;
    return cell;
}

void wire_begin_relay(struct wire *wire, struct relay *relay, struct relay_name name,
                      const struct relay_program *program, const void *input, void *output)
{
    struct relay_cell *cell = find_cell(wire);
    *relay =
        (struct relay){.name = name, .cell = cell, .output = output, .bytes = program->value_bytes};
    take_cell(cell);
    cell->is_armed = true;
    cell->name = name;
    cell->arrived = cell->next_step = 0;
    memcpy(&cell->program, program,
           offsetof(struct relay_program, steps) + program->step_count * sizeof *program->steps);
    if (program->value_bytes > 0)
        memcpy(relay_value(cell, RELAY_OWN_VALUE), input, program->value_bytes);
    run_steps(wire, cell);
    relay_cell_release(cell);
    enter(wire, relay);
}

void relay_receive(struct wire *wire, uint32_t source, const char *arguments)
{
    struct relay_header header;
    memcpy(&header, arguments, sizeof header);
    const char *value = arguments + sizeof header;
    pass_on(wire, header, value, value + wire_padded(header.value_bytes), wire->hops_taken);
    LIST_EACH (struct relay, relay, &wire->relays, link) {
        if (relay_names_equal(relay->name, header.name)) {
            give(wire, relay, source, value, header.value_bytes);
            return;
        }
    }
    struct early_value *early = allocate(1, sizeof *early + header.value_bytes);
    *early =
        (struct early_value){.name = header.name, .source = source, .bytes = header.value_bytes};
    memcpy(early->value, value, header.value_bytes);
    list_append(&wire->early_values, &early->link);
}

void relays_destroy(struct wire *wire)
{
    LIST_EACH (struct early_value, early, &wire->early_values, link)
        free(early);
    LIST_EACH (struct relay, relay, &wire->relays, link)
        if (relay->cell && !is_shared(wire, relay->cell))
            pool_give(&wire->cells, relay->cell);
}

void wire_receive_relayed(struct wire *wire, const void *packet, size_t length, uint32_t hops_taken,
                          uint64_t now_ns)
{
    wire->hops_taken = hops_taken;
    wire_receive_queued(wire, packet, length, 0, now_ns);
    wire->hops_taken = 0;
}

void wire_adopt(struct wire *wire, uint32_t peer, const void *packet, size_t length,
                uint64_t now_ns)
{
    struct channel *channel = channel_of(wire, peer);
    struct flow *flow = &channel->flows[0];
    struct transfer *batch = pool_take(&wire->transfers);
    *batch = (struct transfer){.length = length, .cut = length, .frames_unsettled = 1};
    batch->packet = memcpy(pool_take(&wire->packets), packet, length);
    wire_count_unfinished(wire, +1);

    /* It costs nothing: the window had no say in sending it. */
    struct frame *frame = pool_take(&wire->frames);
    *frame = (struct frame){.transfer = batch,
                            .sent_ns = now_ns,
                            .sequence = ((struct wire_header *)batch->packet)->sequence,
                            .covering_poll = flow->polls,
                            .bytes = (uint16_t)length,
                            .path = flow->path};
    if (list_is_empty(&flow->frames)) {
        flow->heard_ns = flow->advanced_ns = now_ns;
        flow_restart_timer(wire, channel, flow, now_ns);
    }
    struct list *after = flow->frames.previous;
    while (after != &flow->frames &&
           sequence_distance(CONTAINER_OF(after, struct frame, link)->sequence, frame->sequence) >
               0)
        after = after->previous;
    list_append(after->next, &frame->link);
    flow->unpolled_frames++;
}
