/* Each collective gives the right result on a team, and each reduction uses its own type. */
#include "check.h"
#include "types.h"

#define MOST 3000
#define UNTOUCHED (-1)

static shmem_team_t team;
static int place, size;
static int *source, *dest;

static int value_of(int member, size_t index)
{
    return member * 1000003 + (int)index;
}

static void reset(size_t count)
{
    for (size_t i = 0; i < 3 * count * (size_t)size + 1; i++) {
        source[i] = value_of(place, i);
        dest[i] = UNTOUCHED;
    }
}

static void broadcasts(size_t count)
{
    int root = (int)count % size;
    reset(count);
    CHECK(shmem_broadcast(team, dest, source, count, root) == 0);
    CHECK(shmem_broadcastmem(team, source, source, count * sizeof *source, root) == 0);
    for (size_t i = 0; i < count; i++)
        CHECK(dest[i] == value_of(root, i) && source[i] == dest[i]);
    CHECK(dest[count] == UNTOUCHED);
}

static void collects(size_t count)
{
    reset(count);
    CHECK(shmem_fcollect(team, dest, source, count) == 0);
    for (size_t i = 0; i < count * (size_t)size; i++)
        CHECK(dest[i] == value_of((int)(i / count), i % count));

    reset(count);
    CHECK(shmem_collect(team, dest, source, count * (size_t)((place + 1) % 3)) == 0);
    const int *next = dest;
    for (int member = 0; member < size; member++)
        for (size_t i = 0; i < count * (size_t)((member + 1) % 3); i++)
            CHECK(*next++ == value_of(member, i));
    CHECK(*next == UNTOUCHED);
}

static void all_to_alls(size_t count)
{
    size_t mine = (size_t)place * count;
    reset(count);
    CHECK(shmem_alltoall(team, dest, source, count) == 0);
    for (size_t i = 0; i < count * (size_t)size; i++)
        CHECK(dest[i] == value_of((int)(i / count), mine + i % count));

    reset(count);
    CHECK(shmem_alltoalls(team, dest, source, 2, 3, count) == 0);
    for (size_t i = 0; i < count * (size_t)size; i++)
        CHECK(dest[2 * i] == value_of((int)(i / count), 3 * (mine + i % count)) &&
              dest[2 * i + 1] == UNTOUCHED);
}

static int sum_below(int members, size_t index)
{
    int sum = 0;
    for (int member = 0; member < members; member++)
        sum += value_of(member, index);
    return sum;
}

static void sums(size_t count)
{
    int *last = source + count;
    reset(count);
    CHECK(shmem_sum_inscan(team, dest, source, count) == 0);
    CHECK(shmem_sum_exscan(team, source, source, count) == 0);
    CHECK(shmem_sum_reduce(team, last, last, count) == 0);
    for (size_t i = 0; i < count; i++) {
        CHECK(dest[i] == sum_below(place + 1, i) && source[i] == sum_below(place, i));
        CHECK(last[i] == sum_below(size, count + i));
    }
}

/* Reduces a value made from the member's number, and folds the same values here. */
#define CHECK_REDUCTION(T, name, value, combination)                                               \
    do {                                                                                           \
        static T mine, result;                                                                     \
        T a = 0;                                                                                   \
        for (int member = 0; member < size; member++) {                                            \
            T b = (T)(value);                                                                      \
            a = member == 0 ? b : (T)(combination);                                                \
            if (member == place)                                                                   \
                mine = b;                                                                          \
        }                                                                                          \
        CHECK(shmem_##name##_reduce(team, &result, &mine, 1) == 0 && result == a);                 \
    } while (0)

#define DEFINE_ORDERED(T, stem, ...)                                                               \
    static void ordered##stem(void)                                                                \
    {                                                                                              \
        CHECK_REDUCTION(T, max, member * 3 - 2, a > b ? a : b);                                    \
        CHECK_REDUCTION(T, min, member * 3 - 2, a < b ? a : b);                                    \
    }
#define DEFINE_ARITHMETIC(T, stem, ...)                                                            \
    static void arithmetic##stem(void)                                                             \
    {                                                                                              \
        CHECK_REDUCTION(T, sum, member - 2, a + b);                                                \
        CHECK_REDUCTION(T, prod, member < 3 ? member + 2 : 1, a * b);                              \
    }
#define DEFINE_BITWISE(T, stem, ...)                                                               \
    static void bitwise##stem(void)                                                                \
    {                                                                                              \
        CHECK_REDUCTION(T, and, ~(3 << member % 5), a &b);                                         \
        CHECK_REDUCTION(T, or, 3 << member % 5, a | b);                                            \
        CHECK_REDUCTION(T, xor, ~(3 << member % 5), a ^ b);                                        \
    }
#define RUN(T, stem, test) test##stem();

RMA_TYPES(DEFINE_ORDERED, )
ARITHMETIC_TYPES(DEFINE_ARITHMETIC, )
BITWISE_TYPES(DEFINE_BITWISE, )

static void run_on(shmem_team_t chosen)
{
    const size_t counts[] = {0, 1, 17, MOST};
    team = chosen;
    place = shmem_team_my_pe(team);
    size = shmem_team_n_pes(team);
    for (size_t i = 0; place >= 0 && i < COUNT_OF(counts); i++) {
        broadcasts(counts[i]);
        collects(counts[i]);
        all_to_alls(counts[i]);
        sums(counts[i]);
    }
}

int main(void)
{
    shmem_team_t backwards;
    start();
    source = symmetric_zeros(3 * MOST * (size_t)pes + 1, sizeof *source);
    dest = symmetric_zeros(3 * MOST * (size_t)pes + 1, sizeof *dest);
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, pes - 1, -2, (pes + 1) / 2, NULL, 0,
                                   &backwards) == 0);
    run_on(backwards);
    run_on(SHMEM_TEAM_SHARED);
    run_on(SHMEM_TEAM_WORLD);
    RMA_TYPES(RUN, ordered)
    ARITHMETIC_TYPES(RUN, arithmetic)
    BITWISE_TYPES(RUN, bitwise)
    return finish();
}
