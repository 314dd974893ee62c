/* The heap's allocator, against a plain map of which units are taken. */
#include "unit.h"

#include "base/arena.h"

#include <string.h>

#define UNIT ARENA_UNIT_BYTES
#define UNITS 2048
#define SLOTS 96

struct model {
    struct arena arena;
    bool taken[UNITS];
    struct slot {
        size_t offset;
        size_t bytes; /* 0 if the slot has no block. */
    } slots[SLOTS];
};

static size_t units_of(size_t bytes)
{
    return ROUND_UP(bytes, UNIT) / UNIT;
}

static bool is_vacant(const struct model *model, size_t offset, size_t bytes)
{
    return offset / UNIT + units_of(bytes) <= UNITS &&
           !memchr(&model->taken[offset / UNIT], true, units_of(bytes));
}

static void mark(struct model *model, struct slot slot, bool taken)
{
    if (taken)
        assert_true(is_vacant(model, slot.offset, slot.bytes));
    memset(&model->taken[slot.offset / UNIT], taken, units_of(slot.bytes));
}

static void allocate_into(struct model *model, struct slot *slot, size_t bytes, size_t alignment)
{
    size_t offset = arena_allocate(&model->arena, bytes, alignment);
    if (offset == ARENA_FULL) {
        for (offset = 0; offset < UNITS * UNIT; offset += MAX(alignment, UNIT))
            assert_false(is_vacant(model, offset, bytes));
        return;
    }
    assert_int_equal(offset % MAX(alignment, UNIT), 0);
    *slot = (struct slot){offset, bytes};
    mark(model, *slot, true);
}

static void resize(struct model *model, struct slot *slot, size_t bytes)
{
    mark(model, *slot, false);
    bool has_room = is_vacant(model, slot->offset, bytes);
    assert_int_equal(arena_resize(&model->arena, slot->offset, bytes), has_room);
    if (has_room)
        slot->bytes = bytes;
    mark(model, *slot, true);
}

static void release(struct model *model, struct slot *slot)
{
    assert_int_equal(arena_block_bytes(&model->arena, slot->offset), units_of(slot->bytes) * UNIT);
    arena_free(&model->arena, slot->offset);
    assert_int_equal(arena_block_bytes(&model->arena, slot->offset), 0);
    mark(model, *slot, false);
    slot->bytes = 0;
}

static void it_fails_only_when_nothing_fits_and_never_overlaps(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= 20; seed++) {
        struct model model = {0};
        unsigned random = seed;
        arena_init(&model.arena, UNITS * UNIT + UNIT / 2);
        for (int step = 0; step < 5000; step++) {
            struct slot *slot = &model.slots[rand_r(&random) % SLOTS];
            size_t scale = (size_t)UNIT << rand_r(&random) % 10;
            size_t bytes = 1 + (size_t)rand_r(&random) % scale;
            if (slot->bytes == 0)
                allocate_into(&model, slot, bytes, (size_t)1 << rand_r(&random) % 14);
            else if (rand_r(&random) % 3 == 0)
                resize(&model, slot, bytes);
            else
                release(&model, slot);
        }
        for (struct slot *slot = model.slots; slot < model.slots + SLOTS; slot++)
            if (slot->bytes > 0)
                release(&model, slot);
        assert_int_equal(model.arena.top, 0);
        assert_true(list_is_empty(&model.arena.pieces));
        arena_destroy(&model.arena);
    }
}

static void it_knows_only_the_starts_of_blocks(void **state)
{
    struct arena arena;
    (void)state;
    arena_init(&arena, MIB);
    assert_int_equal(arena_allocate(&arena, 1000, 1), 0);
    assert_int_equal(arena_block_bytes(&arena, UNIT), 0);
    assert_int_equal(arena_block_bytes(&arena, SIZE_MAX), 0);
    assert_int_equal(arena_allocate(&arena, SIZE_MAX, 1), ARENA_FULL);
    assert_int_equal(arena_allocate(&arena, 1, GIB), ARENA_FULL);
    assert_false(arena_resize(&arena, 0, SIZE_MAX));
    arena_destroy(&arena);
}

/* A search that walked the holes or the blocks would take minutes here. */
static void it_reuses_very_many_holes(void **state)
{
    const size_t blocks = 200000;
    struct arena arena;
    (void)state;
    arena_init(&arena, GIB);
    for (size_t i = 0; i < blocks; i++)
        assert_int_equal(arena_allocate(&arena, 1, 1), i * UNIT);
    for (size_t i = 0; i < blocks; i += 2)
        arena_free(&arena, i * UNIT);
    for (size_t i = 0; i < blocks / 4; i++) {
        assert_int_equal(arena_allocate(&arena, 2 * UNIT, 1), (blocks + 2 * i) * UNIT);
        assert_in_range(arena_allocate(&arena, 1, 1), 0, blocks * UNIT - 1);
    }
    arena_destroy(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_fails_only_when_nothing_fits_and_never_overlaps),
        cmocka_unit_test(it_knows_only_the_starts_of_blocks),
        cmocka_unit_test(it_reuses_very_many_holes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
