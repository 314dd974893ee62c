/* Chooses the route of each access to a window, and completes accesses. */
#include "core/window/parts.h"

#include "core/engine.h"
#include "core/paged.h"
#include "shm/cross_memory.h"

#include <stdlib.h>

enum {
    /* Each of the wire's atomics takes a word more than its operand, and few may be fetching at
     * once. Longer accumulates are cheaper as requests. */
    MOST_WIRE_UPDATES = 256,
    MOST_WIRE_FETCHES = 8,

    FLUSHES_PER_YIELD = 16,
};

static void access_mapped(struct window *window, const struct window_access *access)
{
    struct window_member *member = &window->members[access->member];
    if (window->kind == WINDOW_DYNAMIC && !window_contains(window, access->target)) {
        window_note_stray(window, access->member);
    } else if (access->result.count == 0) {
        window_apply(access, member->mapped, member->control, NULL);
    } else if (runs_are_one_block(access->result)) {
        window_apply(access, member->mapped, member->control, (char *)access->result.items->start);
    } else {
        char *fetched = allocate(access->bytes, 1);
        window_apply(access, member->mapped, member->control, fetched);
        struct run_cursor result = run_cursor_open(access->result, 0);
        run_cursor_scatter(&result, fetched, access->bytes);
        free(fetched);
    }
}

/* Some mappings refuse cross-memory attach. A request then does the whole access again. */
static bool access_cross_memory(const struct window_member *member,
                                const struct window_access *access)
{
    if (!member->cross_memory || access->operation.element_bytes ||
        !runs_are_one_block(access->target))
        return false;
    uint64_t address = member->card.address + access->target.items->start;
    if (access->source)
        return cross_memory_write(member->cross_memory, address, access->source, access->bytes);
    return runs_are_one_block(access->result) &&
           cross_memory_read(member->cross_memory, (void *)access->result.items->start, address,
                             access->bytes);
}

static bool are_whole_words(struct runs runs, uint64_t base, size_t width, bool aligned)
{
    for (const struct run *run = runs.items; run < runs.items + runs.count; run++)
        if ((run->bytes | (aligned ? (base + run->start) | (uint64_t)run->stride : 0)) &
            (width - 1))
            return false;
    return true;
}

/* A request is applied after earlier accesses by other routes, but the reverse does not hold. So
 * while a request may be waiting, later accesses are requests too. The standard asks that only of
 * accumulates, but ARMCI, and so Global Arrays, counts on it for puts and gets. */
static bool has_requests(const struct window_member *member)
{
    return member->unfinished > 0 || member->writes_sent != member->writes_confirmed;
}

static bool suits_wire(const struct window_member *member, const struct window_access *access)
{
    const struct window_operation *operation = &access->operation;
    size_t width = operation->element_bytes;
    size_t most = access->result.count ? MOST_WIRE_FETCHES : MOST_WIRE_UPDATES;
    return width == 0 ||
           (operation->is_word && operation->kind < ATOMIC_KINDS && access->bytes <= most * width &&
            are_whole_words(access->target, member->card.address, width, true) &&
            are_whole_words(access->result, 0, width, false));
}

static void raise_mark(_Atomic uint64_t *mark, uint64_t later)
{
    uint64_t earlier = atomic_load_explicit(mark, memory_order_relaxed);
    while (earlier < later && !atomic_compare_exchange_weak(mark, &earlier, later))
        continue;
}

static void access_wire(struct window *window, const struct window_access *access)
{
    const struct window_card *card = &window->members[access->member].card;
    const struct window_operation *operation = &access->operation;
    struct run_cursor target = run_cursor_open(access->target, card->address);
    struct run_cursor result = run_cursor_open(access->result, 0);
    bool fetches = access->result.count > 0;
    bool has_small = false;
    bool has_streams = false;
    for (size_t done = 0, step; done < access->bytes; done += step) {
        struct remote remote = {card->rank, NULL, run_cursor_address(&target)};
        const char *source = access->source ? (const char *)access->source + done : NULL;
        void *destination = fetches ? (void *)run_cursor_address(&result) : NULL;
        if (operation->element_bytes) {
            step = operation->element_bytes;
            rma_atomic(window->context, remote, window_atomic(operation, source), destination,
                       RMA_LATER);
        } else if (fetches) {
            step = MIN(run_cursor_left_in_block(&target), run_cursor_left_in_block(&result));
            rma_get(window->context, remote, destination, step, RMA_LATER);
        } else {
            step = run_cursor_left_in_block(&target);
            rma_put(window->context, remote, source, step, RMA_LATER);
        }
        has_small |= step <= RMA_LONGEST_SMALL_BYTES;
        has_streams |= step > RMA_LONGEST_SMALL_BYTES;
        run_cursor_advance(&target, step);
        if (fetches)
            run_cursor_advance(&result, step);
    }
    if (has_small && fetches)
        raise_mark(&window->last_fetch, rma_mark(window->context).small);
    if (has_streams)
        raise_mark(&window->last_stream, rma_mark(window->context).streams);
    if (has_streams && access->source_is_transient)
        window_flush_local(window, access->member);
}

static bool has_paged_buffer(const struct window_access *access)
{
    for (size_t i = 0; i < access->result.count; i++)
        if (is_paged((void *)access->result.items[i].start))
            return true;
    return is_paged(access->source);
}

COLD static void access_through_copies(struct window *window, const struct window_access *access)
{
    size_t source_bytes =
        access->source ? window_source_bytes(&access->operation, access->bytes) : 0;
    size_t result_bytes = access->result.count > 0 ? access->bytes : 0;
    char *copies = allocate(result_bytes + source_bytes, 1);
    struct run fetched = {(uintptr_t)copies, result_bytes, 0, 1};
    struct window_access copied = *access;
    copied.result = (struct runs){&fetched, result_bytes > 0};
    if (access->source)
        copied.source = memcpy(copies + result_bytes, access->source, source_bytes);
    window_start(window, &copied);
    window_flush_local(window, access->member);
    struct run_cursor result = run_cursor_open(access->result, 0);
    run_cursor_scatter(&result, copies, result_bytes);
    free(copies);
}

ALWAYS_INLINE void access_off_wire(struct window *window, const struct window_access *access)
{
    struct window_member *member = &window->members[access->member];
    if (member->card.is_exposed)
        rma_mark(window->context);
    else if (!has_requests(member) && access_cross_memory(member, access))
        return;
    window_request(window, access);
}

OUT_OF_LINE void profile_off_wire(struct window *window, const struct window_access *access)
{
    struct profile_access recorded = {.call = access->operation.element_bytes ? PROFILE_ATOMIC
                                              : access->source                ? PROFILE_PUT
                                                                              : PROFILE_GET,
                                      .rank = window->members[access->member].card.rank,
                                      .bytes = access->bytes,
                                      .fetches = access->result.count > 0};
    bool is_timed = profile_begin_access(&recorded);
    access_off_wire(window, access);
    profile_end_access(&recorded, is_timed);
}

void window_start(struct window *window, const struct window_access *access)
{
    struct window_member *member = &window->members[access->member];
    if (has_paged_buffer(access)) {
        access_through_copies(window, access);
    } else if (member->is_mapped) {
        access_mapped(window, access);
    } else if (member->card.is_exposed && !has_requests(member) && suits_wire(member, access)) {
        access_wire(window, access);
    } else if (UNLIKELY(profile.is_on)) {
        profile_off_wire(window, access);
    } else {
        access_off_wire(window, access);
    }
}

static int rank_of(const struct window *window, int member)
{
    return member == WINDOW_ALL_MEMBERS ? RMA_ALL_RANKS : window->members[member].card.rank;
}

struct window_mark window_mark(struct window *window)
{
    return (struct window_mark){{window->last_fetch, window->last_stream}, window_requests_mark()};
}

bool window_has_reached(struct window *window, int member, const struct window_mark *mark)
{
    bool has_reached =
        (!progress.has_network ||
         rma_has_reached(window->context, mark->wire, rank_of(window, member))) &&
        (window->unfinished == 0 || window_requests_have_reached(window, member, mark->request));
    if (UNLIKELY(profile.is_on) && has_reached)
        profile_complete_window(window, rank_of(window, member));
    return has_reached;
}

void window_explain_accesses(const struct window *window)
{
    for (int i = 0; i < window->size; i++)
        if (window->members[i].unfinished > 0)
            hang_gather_rank(window->members[i].card.rank);
    if (!hang_say_ranks(""))
        hang_say_network();
    hang_say(" to finish accesses to ");
    hang_say_window(window);
}

/* A program may poll a window by reading and flushing, while the writer has no CPU. */
static void let_others_run(void)
{
    static THREAD_LOCAL unsigned flushes;
    if (UNLIKELY(engine.oversubscribed) && ++flushes % FLUSHES_PER_YIELD == 0)
        wait_tested_in_vain();
}

void window_flush_local(struct window *window, int member)
{
    let_others_run();
    rma_finish_loads();
    if (!progress.has_network && window->unfinished == 0 && LIKELY(!profile.is_on))
        return;
    struct window_mark mark = window_mark(window);
    if (window_has_reached(window, member, &mark))
        return;
    if (member == WINDOW_ALL_MEMBERS && progress.has_network)
        rma_solicit(window->context); /* The mark also covers puts to ranks that owe no reply. */
    WAIT_FOR(window_has_reached(window, member, &mark), NULL, 0, window_explain_accesses(window));
}

void window_flush(struct window *window, int member)
{
    int first = member == WINDOW_ALL_MEMBERS ? 0 : member;
    int end = member == WINDOW_ALL_MEMBERS ? window->size : member + 1;
    for (int i = first; i < end; i++)
        if (window->members[i].writes_sent != window->members[i].writes_confirmed)
            window_request_flush(window, i);
    rma_quiet(window->context, rank_of(window, member));
    window_flush_local(window, member);
}
