/* Makes and ends windows: what the members tell each other, and what those on one host map. */
#include "core/window/parts.h"

#include "base/valgrind.h"
#include "core/engine.h"
#include "core/exposed.h"
#include "core/guests.h"
#include "shm/mapping.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

static size_t control_bytes(const struct window *window)
{
    return ROUND_UP(sizeof(struct window_control) + ROUND_UP((size_t)window->size, 64) / 8,
                    CACHE_LINE_BYTES);
}

static bool listen_for_members(struct window *window, struct window_card *card, struct error *error)
{
    if (window->size == 1 || (job.group.count == 1 && !engine_has_guests()))
        return true;
    if (getrandom(&card->socket_name, sizeof card->socket_name, 0) < 0)
        return error_set_errno(error, "cannot get random bytes");
    return host_group_listen(&window->host, card->socket_name, error);
}

static bool make_control(struct window *window, struct window_card *card, struct error *error)
{
    struct window_control *control = exposed_allocate(control_bytes(window), 0, error);
    if (!control)
        return false;
    memset(control, 0, control_bytes(window));
    exposed_find(control, control_bytes(window), &card->control_address);
    window->members[window->me].control = control;
    return true;
}

bool window_open(struct window *window, window_arithmetic *arithmetic, struct window_card *card,
                 struct error *error)
{
    window_combine = arithmetic;
    window->host.listener = -1;
    window->context = rma_context_create();
    if (!window->is_threaded)
        rma_context_make_private(window->context);
    window->members = allocate((size_t)window->size, sizeof *window->members);
    card->rank = engine.rank;
    card->bytes = window->bytes;
    card->allows_cross_memory = window->kind == WINDOW_GIVEN && !is_under_valgrind();
    card->is_exposed = window->bytes > 0 && exposed_find(window->base, card->bytes, &card->address);
    if (!card->is_exposed)
        card->address = (uintptr_t)window->base;
    bool is_open = (window->kind == WINDOW_SHARED || make_control(window, card, error)) &&
                   listen_for_members(window, card, error);
    card->id = window_serve(window);

    struct window_member *me = &window->members[window->me];
    me->card = *card;
    me->is_mapped = true;
    me->mapped = window->base;
    return is_open;
}

/* A shared window is mapped on its whole host, even where the settings allow no neighbours. */
static bool is_near(const struct window *window, int member)
{
    int rank = window->members[member].card.rank;
    return window->kind == WINDOW_SHARED ? peer_host(rank) == peer_host(engine.rank)
                                         : engine.neighbour_index[rank] >= 0;
}

static bool join_near_members(struct window *window, struct error *error)
{
    int count = 0;
    int index = 0;
    const struct window_card *first = &window->members[window->me].card;
    for (int member = 0; member < window->size; member++) {
        if (!is_near(window, member))
            continue;
        if (member == window->me)
            index = count;
        if (count++ == 0)
            first = &window->members[member].card;
    }
    if (window->kind == WINDOW_SHARED && count < window->size)
        return error_set(error, "the ranks are not all on one host");
    window->host.count = 1;
    progress_flush(); /* Others may need that to get here, and joining makes no progress. */
    return count == 1 || host_group_join(&window->host, index, count, first->socket_name,
                                         peer_job_key(first->rank), error);
}

static bool map_neighbours(struct window *window, struct error *error)
{
    for (int i = 0, root = 0; i < window->size && window->host.count > 1; i++) {
        struct window_member *member = &window->members[i];
        const struct window_card *card = &member->card;
        if (!is_near(window, i))
            continue;
        char *control = (char *)member->control;
        if (!exposed_share(&window->host, root, card->control_address, control_bytes(window),
                           &control, error))
            return false;
        member->control = (struct window_control *)control;
        if (card->is_exposed &&
            !exposed_share(&window->host, root, card->address, card->bytes, &member->mapped, error))
            return false;
        member->is_mapped |= card->is_exposed;
        if (!member->is_mapped && card->allows_cross_memory)
            member->cross_memory = message_cross_memory(card->rank);
        root++;
    }
    return true;
}

/* One file holds every member's control words, and then every member's memory. */
static bool map_shared(struct window *window, size_t alignment, struct error *error)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t start = ROUND_UP((size_t)window->size * control_bytes(window), page);
    size_t most = (size_t)sysconf(_SC_PHYS_PAGES) * page;
    size_t bytes = start;
    for (int i = 0; i < window->size && bytes <= most; i++)
        bytes = ROUND_UP(bytes, alignment) + window->members[i].card.bytes;
    if (bytes > most)
        return error_set(error, "the ranks ask for more than this host's %zu bytes", most);

    struct parcel file = {0};
    if (window->me == 0 &&
        (file.descriptors[0] = mapping_create("sinew-shared", bytes, error)) >= 0)
        file.descriptor_count = 1;
    if (window->size > 1 && !host_group_broadcast(&window->host, 0, &file, error))
        return false;
    if (file.descriptor_count == 0)
        return window->me != 0 && error_set(error, "the first rank could not make the memory");
    window->shared = mapping_open(file.descriptors[0], bytes, error);
    window->shared_bytes = bytes;
    parcel_close(&file);
    if (!window->shared)
        return false;

    for (int i = 0; i < window->size; i++) {
        struct window_member *member = &window->members[i];
        start = ROUND_UP(start, alignment);
        member->control = (void *)(window->shared + (size_t)i * control_bytes(window));
        member->mapped = window->shared + start;
        member->is_mapped = true;
        start += member->card.bytes;
    }
    window->base = window->members[window->me].mapped;
    return true;
}

bool window_connect(struct window *window, const struct window_card *cards, size_t shared_alignment,
                    struct error *error)
{
    for (int member = 0; member < window->size; member++)
        if (member != window->me)
            window->members[member].card = cards[member];
    bool is_connected = join_near_members(window, error) &&
                        (window->kind == WINDOW_SHARED ? map_shared(window, shared_alignment, error)
                                                       : map_neighbours(window, error));
    host_group_leave(&window->host);
    return is_connected;
}

void window_close(struct window *window)
{
    window_stop_serving(window);
    host_group_leave(&window->host);
    rma_context_destroy(window->context);
    if (window->shared)
        munmap(window->shared, window->shared_bytes);
    for (int i = 0; i < window->size && window->kind != WINDOW_SHARED; i++) {
        struct window_member *member = &window->members[i];
        if (i == window->me) {
            exposed_free(member->control);
            continue;
        }
        if (member->control)
            exposed_unmap((char *)member->control, control_bytes(window));
        if (member->mapped)
            exposed_unmap(member->mapped, member->card.bytes);
    }
    free(window->members);
}
