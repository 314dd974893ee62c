/* Random nested layouts, against a type map that lists every byte. */
#include "unit.h"

#include "base/compiler.h"
#include "mpi/layout_builder.h"

#include <stdlib.h>
#include <string.h>

enum {
    TRIALS = 4000,
    MOST_BYTES = 3000,
    ITEMS = 3,
    REACH = 1 << 16, /* No byte lies further than this from a buffer's start. */
};

static const layout_basic basics[] = {0x101, 0x203, 0x405, 0x40a, 0x80b, 0x100c};

struct byte {
    ptrdiff_t offset;
    layout_basic basic;
    bool begins_element;
};

struct model {
    struct layout *layout;
    ptrdiff_t extent;
    size_t size;
    struct byte bytes[MOST_BYTES];
};

static unsigned seed;

static int between(int low, int high)
{
    return low + rand_r(&seed) % (high - low + 1);
}

static struct byte byte_at(const struct model *model, size_t index)
{
    struct byte byte = model->bytes[index % model->size];
    byte.offset += (ptrdiff_t)(index / model->size) * model->extent;
    return byte;
}

static void free_model(struct model *model)
{
    free(model->layout);
    free(model);
}

/* Mostly the distance that leaves no gap, since that is where loops are merged. */
static ptrdiff_t near(ptrdiff_t snug)
{
    return between(0, 2) > 0 ? snug : between(0, 3) > 0 ? snug + between(0, 9) : between(-40, 40);
}

static void add_part(struct model *model, struct layout_builder *builder, struct layout_part part,
                     const struct model *item)
{
    size_t size = model->size;
    for (size_t block = 0; block < part.blocks; block++) {
        for (size_t i = 0; i < part.length * item->size; i++) {
            struct byte byte = byte_at(item, i);
            byte.offset += part.offset + (ptrdiff_t)block * part.stride;
            if (size == MOST_BYTES || labs(byte.offset) > REACH / 8)
                return;
            model->bytes[size++] = byte;
        }
    }
    model->size = size;
    layout_add(builder, part, item->layout);
}

static struct model *random_model(int depth)
{
    struct model *model = malloc(sizeof *model);
    model->size = 0;
    if (depth == 0) {
        layout_basic basic = basics[between(0, COUNT_OF(basics) - 1)];
        for (; model->size < LAYOUT_BASIC_BYTES(basic); model->size++)
            model->bytes[model->size] = (struct byte){(ptrdiff_t)model->size, basic, !model->size};
        model->extent = (ptrdiff_t)model->size;
        model->layout = layout_of_basic(basic);
        return model;
    }
    struct model *items[] = {random_model(depth - 1), random_model(between(0, depth - 1))};
    struct layout_builder builder = {0};
    ptrdiff_t end = 0;
    for (int parts = between(0, 1) ? 1 : between(0, 6); parts > 0; parts--) {
        const struct model *item = items[between(0, 2) == 0];
        struct layout_part part = {.offset = near(end),
                                   .blocks = between(0, 1) ? 1 : (size_t)between(0, 5),
                                   .length = between(0, 1) ? 1 : (size_t)between(0, 5)};
        part.stride = near((ptrdiff_t)part.length * item->extent);
        add_part(model, &builder, part, item);
        end = part.offset + (ptrdiff_t)part.blocks * part.stride;
    }
    model->extent = near(end) % (REACH / 8);
    model->layout = layout_finish(&builder, model->extent);
    free_model(items[0]);
    free_model(items[1]);
    return model;
}

static void for_random_ranges(void (*check)(const struct model *, size_t first, size_t bytes))
{
    for (unsigned trial = 0; trial < TRIALS; trial++) {
        seed = trial;
        struct model *model = random_model(between(0, 4));
        int total = ITEMS * (int)model->size;
        assert_int_equal(model->layout->root.count * model->layout->root.body_bytes, model->size);
        for (int i = 0; i < 3 && total > 0; i++) {
            int first = i == 0 ? 0 : between(0, total);
            check(model, (size_t)first, (size_t)(i == 0 ? total : between(0, total - first)));
        }
        free_model(model);
    }
}

static unsigned char memory[2 * REACH];
static unsigned char *const buffer = memory + REACH;
static unsigned char packed[ITEMS * MOST_BYTES + 1];

static void check_pack(const struct model *model, size_t first, size_t bytes)
{
    packed[bytes] = 0xee;
    layout_pack(model->layout, buffer, first, bytes, packed);
    for (size_t i = 0; i < bytes; i++)
        assert_int_equal(packed[i], buffer[byte_at(model, first + i).offset]);
    assert_int_equal(packed[bytes], 0xee);
}

static void packing_follows_the_type_map(void **state)
{
    (void)state;
    for (size_t i = 0; i < sizeof memory; i++)
        memory[i] = (unsigned char)between(0, 255);
    for_random_ranges(check_pack);
}

/* A byte's value depends on its place, so the order of overlapping writes does not matter. */
static unsigned char value_for(ptrdiff_t offset)
{
    return (unsigned char)((offset + REACH) % 251 + 1);
}

static void check_unpack(const struct model *model, size_t first, size_t bytes)
{
    static const unsigned char zeros[sizeof memory];
    for (size_t i = 0; i < bytes; i++)
        packed[i] = value_for(byte_at(model, first + i).offset);
    layout_unpack(model->layout, buffer, first, bytes, packed);
    for (size_t i = 0; i < bytes; i++)
        assert_int_equal(buffer[byte_at(model, first + i).offset], packed[i]);
    for (size_t i = 0; i < bytes; i++)
        buffer[byte_at(model, first + i).offset] = 0;
    assert_true(memcmp(memory, zeros, sizeof memory) == 0);
}

static void unpacking_writes_only_the_type_map(void **state)
{
    (void)state;
    memset(memory, 0, sizeof memory);
    for_random_ranges(check_unpack);
}

struct walk {
    const struct model *model;
    bool typed;
    size_t next;
    size_t end;
};

static void check_run(void *context, ptrdiff_t offset, size_t bytes, layout_basic basic)
{
    struct walk *walk = context;
    for (size_t i = 0; i < bytes; i++) {
        struct byte byte = byte_at(walk->model, walk->next++);
        assert_int_equal(byte.offset, offset++);
        assert_int_equal(basic, walk->typed ? byte.basic : 0);
    }
    struct byte after = byte_at(walk->model, walk->next);
    assert_true(walk->next == walk->end || after.offset != offset ||
                (walk->typed && after.basic != basic));
}

static void check_walk(const struct model *model, size_t first, size_t bytes)
{
    for (int typed = 0; typed < 2; typed++) {
        struct walk walk = {model, typed, first, first + bytes};
        layout_walk(model->layout, first, bytes, typed, check_run, &walk);
        assert_int_equal(walk.next, walk.end);
    }
}

static void walking_finds_the_longest_runs(void **state)
{
    (void)state;
    for_random_ranges(check_walk);
}

static void check_elements(const struct model *model, size_t first, size_t bytes)
{
    size_t end = first + bytes;
    size_t expected = 0;
    for (size_t i = 0; i < end; i++)
        expected += byte_at(model, i).begins_element;
    size_t elements;
    bool is_whole = layout_count_elements(model->layout, end, &elements);
    assert_int_equal(is_whole, byte_at(model, end).begins_element);
    if (is_whole) {
        assert_int_equal(elements, expected);
        assert_int_equal(layout_bytes_of_elements(model->layout, elements), end);
    }
}

static void elements_are_counted(void **state)
{
    (void)state;
    for_random_ranges(check_elements);
}

static struct layout *vector_of(struct layout *item, size_t blocks, ptrdiff_t stride)
{
    struct layout_builder builder = {0};
    layout_add(&builder, (struct layout_part){0, blocks, stride, 1}, item);
    struct layout *vector = layout_finish(&builder, (ptrdiff_t)blocks * stride);
    free(item);
    return vector;
}

static void nested_vectors_stay_small_past_4_gib(void **state)
{
    (void)state;
    ptrdiff_t row = 2 * 100000 + 1;
    ptrdiff_t plane = row * 100000 + 1;
    struct layout *layout = layout_of_basic(0x101);
    layout = vector_of(vector_of(vector_of(layout, 100000, 2), 100000, row), 100000, plane);
    assert_int_equal(layout->loop_count, 2);

    ptrdiff_t offset = 99999 * plane + 7 * row + 2 * 5;
    unsigned char source[] = {1, 2, 3};
    layout_pack(layout, (void *)((uintptr_t)source - (uintptr_t)offset), 999990000700005, 2,
                packed);
    assert_memory_equal(packed, "\1\3", 2);
    free(layout);
}

static void evenly_spaced_blocks_become_one_loop(void **state)
{
    (void)state;
    struct layout *item = layout_of_basic(0x405);
    struct layout_builder builder = {0};
    for (ptrdiff_t i = 0; i < 3000; i++)
        layout_add(&builder, (struct layout_part){i / 3 * 40 + i % 3 * 4, 1, 0, 1}, item);
    struct layout *layout = layout_finish(&builder, 40000);
    assert_int_equal(layout->loop_count, 0);
    assert_int_equal(layout->root.count, 1000);
    free(item);
    free(layout);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packing_follows_the_type_map),
        cmocka_unit_test(unpacking_writes_only_the_type_map),
        cmocka_unit_test(walking_finds_the_longest_runs),
        cmocka_unit_test(elements_are_counted),
        cmocka_unit_test(nested_vectors_stay_small_past_4_gib),
        cmocka_unit_test(evenly_spaced_blocks_become_one_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
