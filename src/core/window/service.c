/* The target's side of a window: a progress hook that takes requests and carries them out, and the
 * record of which memory they may touch. */
#include "core/window/parts.h"

#include "base/array.h"
#include "base/lock.h"
#include "core/engine.h"
#include "core/message/transfer.h"

#include <search.h>
#include <stdlib.h>

enum {
    MOST_PACKETS_PER_ROUND = 256
};

struct task {
    struct list link;
    struct window *window;
    int rank;
    bool is_replying;
    bool is_stray;

    const void *parts[PARTS];
    char *buffers[PARTS]; /* For those that come in messages of their own. */
    bool is_awaited[PARTS];
    struct message_request messages[PARTS]; /* The first then serves for the reply. */
    char *fetched;

    struct window_packet packet; /* The rest of its message follows. */
};

struct attachment {
    uint64_t start;
    uint64_t end;
};

static struct {
    struct lock lock; /* Guards the rest. */
    bool has_hook;
    struct window **windows; /* By id. */
    size_t capacity;
    _Atomic uint32_t window_count;

    struct message_request listener; /* Posted while there is a window. */
    _Alignas(8) char packet[MESSAGE_EAGER_BYTES];

    struct list tasks; /* In order of arrival. */
    _Atomic size_t task_count;
    uint64_t pass;
    uint64_t *held_in_pass; /* By rank: the last pass that had to leave one of its tasks waiting. */
} service = {.tasks = {&service.tasks, &service.tasks}};

/* Attachments that overlap are equal. */
static int compare_attachments(const void *left, const void *right)
{
    const struct attachment *a = left;
    const struct attachment *b = right;
    return (a->start >= b->end) - (b->start >= a->end);
}

static struct attachment *find_attachment(struct window *window, uint64_t address)
{
    struct attachment byte = {address, address + 1};
    struct attachment **found = tfind(&byte, &window->attachments, compare_attachments);
    return found && address < byte.end ? *found : NULL;
}

bool window_attach(struct window *window, void *memory, size_t bytes)
{
    struct attachment *attachment = allocate(1, sizeof *attachment);
    *attachment = (struct attachment){(uintptr_t)memory, (uintptr_t)memory + bytes};
    lock_acquire(&service.lock);
    window->empty_attachments += bytes == 0;
    struct attachment **found =
        bytes ? tsearch(attachment, &window->attachments, compare_attachments) : NULL;
    bool is_added = found && *found == attachment;
    lock_release(&service.lock);
    if (!is_added)
        free(attachment);
    return is_added || bytes == 0; // NOLINT(clang-analyzer-unix.Malloc): the tree holds it.
}

bool window_detach(struct window *window, const void *memory)
{
    lock_acquire(&service.lock);
    struct attachment *attachment = find_attachment(window, (uintptr_t)memory);
    bool is_found = attachment && attachment->start == (uintptr_t)memory;
    if (is_found) {
        tdelete(attachment, &window->attachments, compare_attachments);
        free(attachment);
    } else if (window->empty_attachments > 0) {
        window->empty_attachments--;
        is_found = true;
    }
    lock_release(&service.lock);
    return is_found;
}

static bool has_range(struct window *window, uint64_t start, size_t bytes)
{
    if (window->kind != WINDOW_DYNAMIC)
        return start <= window->bytes && bytes <= window->bytes - start;
    for (const struct attachment *found; (found = find_attachment(window, start));) {
        if (bytes <= found->end - start)
            return true;
        bytes -= found->end - start;
        start = found->end;
    }
    return false;
}

/* A run's blocks may lie in different attachments, but usually one look at its hull will do. */
static bool has_run(struct window *window, const struct run *run)
{
    int64_t last;
    size_t hull;
    if (!__builtin_mul_overflow(run->stride, run->count - 1, &last) &&
        !__builtin_add_overflow(last < 0 ? -(uint64_t)last : (uint64_t)last, run->bytes, &hull) &&
        has_range(window, run->start + (uint64_t)MIN(last, 0), hull))
        return true;
    for (size_t block = 0; block < run->count; block++)
        if (!has_range(window, run->start + block * (uint64_t)run->stride, run->bytes))
            return false;
    return true;
}

static bool has_runs(struct window *window, struct runs runs)
{
    for (size_t i = 0; i < runs.count; i++)
        if (!has_run(window, &runs.items[i]))
            return false;
    return true;
}

bool window_contains(struct window *window, struct runs runs)
{
    lock_acquire(&service.lock);
    bool contains = has_runs(window, runs);
    lock_release(&service.lock);
    return contains;
}

static struct runs runs_of(const struct task *task)
{
    return (struct runs){task->parts[PART_RUNS], task->packet.run_count};
}

static void check_runs(struct task *task)
{
    struct runs runs = runs_of(task);
    size_t left = task->packet.bytes;
    for (const struct run *run = runs.items; run < runs.items + runs.count; run++) {
        size_t bytes;
        if (__builtin_mul_overflow(run->bytes, run->count, &bytes) || bytes == 0 || bytes > left)
            packet_reject(task->rank);
        left -= bytes;
    }
    if (left > 0)
        packet_reject(task->rank);
    task->is_stray = !has_runs(task->window, runs);
}

/* Whether its bytes move between a message and the window, with no stop in between. */
static bool is_direct(const struct task *task)
{
    return task->packet.operation.element_bytes == 0 && runs_are_one_block(runs_of(task));
}

static char *direct_memory(const struct task *task)
{
    return (char *)((uintptr_t)task->window->base + runs_of(task).items->start);
}

static bool is_sound(const struct window_packet *packet, size_t bytes)
{
    const struct window_operation *operation = &packet->operation;
    size_t width = operation->element_bytes;
    const struct window *window =
        packet->window_id < service.capacity ? service.windows[packet->window_id] : NULL;
    return bytes >= sizeof *packet && window && (unsigned)packet->origin < (unsigned)window->size &&
           packet->tag >= 0 && packet->tag % 2 == 0 && packet->run_count <= WINDOW_PIECE_BYTES &&
           width <= WINDOW_MAX_ELEMENT_BYTES && (width == 0 || packet->bytes % width == 0) &&
           (!operation->is_word || width == sizeof(uint32_t) || width == sizeof(uint64_t)) &&
           operation->kind <= ATOMIC_KINDS &&
           (width == 0 || packet->has_source || operation->kind == ATOMIC_LOAD) &&
           bytes == window_parts_of(packet).message_bytes;
}

static void await_part(struct task *task, enum window_part part, void *buffer, size_t bytes)
{
    task->is_awaited[part] = true;
    message_receive(&task->messages[part],
                    (struct match_key){WINDOW_BODY_CONTEXT, task->rank, task->packet.tag}, buffer,
                    bytes, MESSAGE_UNRECORDED);
}

static void take_packet(int rank, const struct window_packet *packet, size_t bytes)
{
    if (!is_sound(packet, bytes))
        packet_reject(rank);
    struct task *task = allocate(1, sizeof *task + bytes);
    memcpy((char *)task + offsetof(struct task, packet), packet, bytes);
    task->window = service.windows[packet->window_id];
    task->rank = rank;
    list_append(&service.tasks, &task->link);
    service.task_count++;

    struct window_parts parts = window_parts_of(packet);
    for (int part = 0; part < PARTS; part++)
        if (parts.inline_offset[part])
            task->parts[part] = (char *)&task->packet + parts.inline_offset[part];
    bool lands_directly = task->parts[PART_RUNS] && is_direct(task);
    if (!lands_directly && packet->bytes > WINDOW_PIECE_BYTES)
        packet_reject(rank);
    for (int part = 0; part < PARTS; part++) {
        if (task->parts[part] || parts.bytes[part] == 0)
            continue;
        if (lands_directly) {
            check_runs(task);
            await_part(task, part, direct_memory(task), task->is_stray ? 0 : parts.bytes[part]);
        } else {
            task->parts[part] = task->buffers[part] = allocate(parts.bytes[part], 1);
            await_part(task, part, task->buffers[part], parts.bytes[part]);
        }
    }
}

static void reply(struct task *task, const void *bytes, size_t length)
{
    task->is_awaited[0] = true;
    message_send(&task->messages[0],
                 (struct match_key){WINDOW_BODY_CONTEXT, task->rank, task->packet.tag + 1}, bytes,
                 length, MESSAGE_UNRECORDED);
}

static void carry_out(struct task *task)
{
    const struct window_packet *packet = &task->packet;
    struct window *window = task->window;
    bool *has_strayed = &window->members[packet->origin].has_strayed;
    task->is_replying = true;
    if (packet->run_count == 0) {
        reply(task, "", !*has_strayed);
        *has_strayed = false;
        return;
    }
    if (!task->is_stray)
        check_runs(task);
    if (task->is_stray) {
        if (packet->fetches)
            reply(task, "", 0);
        else
            *has_strayed = true;
    } else if (packet->fetches && is_direct(task)) {
        reply(task, direct_memory(task), packet->bytes);
    } else {
        struct window_access access = {.bytes = packet->bytes,
                                       .target = runs_of(task),
                                       .source = task->parts[PART_SOURCE],
                                       .operation = packet->operation};
        task->fetched = packet->fetches ? allocate(packet->bytes, 1) : NULL;
        window_apply(&access, window->base, window->members[window->me].control, task->fetched);
        if (packet->fetches)
            reply(task, task->fetched, packet->bytes);
    }
}

static bool awaits_message(struct task *task)
{
    for (int part = 0; part < PARTS; part++)
        if (task->is_awaited[part] && !message_is_done(&task->messages[part]))
            return true;
    return false;
}

static void end_task(struct task *task)
{
    list_remove(&task->link);
    service.task_count--;
    for (int part = 0; part < PARTS; part++)
        free(task->buffers[part]);
    free(task->fetched);
    free(task);
}

/* An accumulate or a flush waits for all that its origin sent before. A put or a get passes. */
static bool run_tasks(void)
{
    bool moved = false;
    service.pass++;
    LIST_EACH (struct task, task, &service.tasks, link) {
        if (!task->is_replying) {
            bool is_ordered = task->packet.operation.element_bytes || !task->packet.run_count;
            uint64_t *held = &service.held_in_pass[task->rank];
            if (awaits_message(task) || (is_ordered && *held == service.pass)) {
                *held = service.pass;
                continue;
            }
            carry_out(task);
            moved = true;
        }
        if (!awaits_message(task))
            end_task(task);
    }
    return moved;
}

static void listen_for_packet(void)
{
    message_receive(&service.listener, (struct match_key){WINDOW_PACKET_CONTEXT, MATCH_ANY, 0},
                    service.packet, sizeof service.packet, MESSAGE_UNRECORDED);
}

/* It is also asked without the lock, while another thread may be posting the listener anew. So it
 * reads no more of that than `done`, which pairs with the release store in request_finish. */
static bool has_packet(void)
{
    return service.window_count > 0 &&
           atomic_load_explicit(&service.listener.done, memory_order_acquire);
}

static bool make_progress(void)
{
    bool moved = window_requests_progress();
    if (!(service.window_count > 0 && message_seems_done(&service.listener)) &&
        service.task_count == 0)
        return moved;
    lock_acquire(&service.lock);
    for (int taken = 0; taken < MOST_PACKETS_PER_ROUND && has_packet(); taken++) {
        struct message_status status = service.listener.status;
        take_packet(status.rank, (const struct window_packet *)service.packet, status.bytes);
        listen_for_packet();
        moved = true;
    }
    moved |= run_tasks();
    lock_release(&service.lock);
    return moved;
}

static uint32_t find_free_id(void)
{
    size_t known = service.capacity;
    service.windows = array_make_room(service.windows, &service.capacity, service.window_count + 1,
                                      sizeof(struct window *));
    while (known < service.capacity)
        service.windows[known++] = NULL;
    uint32_t id = service.window_count;
    while (service.windows[id])
        id = (uint32_t)((id + 1) % service.capacity);
    return id;
}

uint32_t window_serve(struct window *window)
{
    lock_acquire(&service.lock);
    if (!service.has_hook) {
        service.has_hook = true;
        service.held_in_pass = engine_table_by_peer(sizeof *service.held_in_pass);
        progress_add_hook(make_progress);
    }
    uint32_t id = find_free_id();
    service.windows[id] = window;
    if (service.window_count == 0)
        listen_for_packet();
    service.window_count++;
    lock_release(&service.lock);
    return id;
}

void window_stop_serving(struct window *window)
{
    lock_acquire(&service.lock);
    service.windows[window->members[window->me].card.id] = NULL;
    if (--service.window_count == 0)
        message_cancel(&service.listener);
    tdestroy(window->attachments, free);
    lock_release(&service.lock);
}
