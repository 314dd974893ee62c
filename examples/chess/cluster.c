/* An order is put to every rank and followed by a barrier. Carrying it out takes a barrier too, so
 * the next order cannot overwrite one that a rank has yet to read. */
#include "cluster.h"

#include "borrow.h"
#include "lend.h"
#include "table.h"

struct order {
    enum {
        SEARCH,
        PERFT,
        RESIZE_TABLE,
        FORGET_GAME,
        DISMISS,
    } kind;
    struct options options;
    struct position position;
    int depth;
    int mebibytes;
};

static struct order latest_order;

bool cluster_open(void)
{
    bitboard_init();
    return mail_open() && lend_open() && table_resize(DEFAULT_TABLE_MEBIBYTES);
}

static void give(struct order order)
{
    for (int rank = 1; rank < shmem_n_pes(); rank++)
        shmem_putmem(&latest_order, &order, sizeof order, rank);
    shmem_barrier_all();
}

static void forget_game(void)
{
    ordering_forget();
    table_clear();
}

/* Ranks halt with requests unanswered and letters under way. A barrier completes every put. */
static struct tally tidy_up_after_search(void)
{
    shmem_barrier_all();
    mail_discard();
    struct tally total = shmem_my_pe() == 0 ? tally_of_all_ranks() : tally;
    shmem_barrier_all();
    tally = (struct tally){0};
    return total;
}

static void count_with_all(const struct order *order, bool (*wants_halt)(void))
{
    worker_start(order->options, wants_halt);
    perft(&order->position, order->depth);
    tidy_up_after_search();
}

void cluster_obey(void)
{
    for (;;) {
        shmem_barrier_all();
        struct order order = latest_order;
        switch (order.kind) {
        case SEARCH:
            worker_start(order.options, NULL);
            borrow_until_halted();
            tidy_up_after_search();
            break;
        case PERFT:
            count_with_all(&order, NULL);
            break;
        case RESIZE_TABLE:
            table_resize(order.mebibytes);
            break;
        case FORGET_GAME:
            forget_game();
            break;
        case DISMISS:
            return;
        }
    }
}

void cluster_dismiss(void)
{
    give((struct order){.kind = DISMISS});
}

bool cluster_resize_table(int mebibytes)
{
    give((struct order){.kind = RESIZE_TABLE, .mebibytes = mebibytes});
    return table_resize(mebibytes);
}

void cluster_forget_game(void)
{
    give((struct order){.kind = FORGET_GAME});
    forget_game();
}

void cluster_perft(const struct position *position, int depth, bool (*wants_halt)(void))
{
    struct order order = {.kind = PERFT, .position = *position, .depth = depth};
    give(order);
    count_with_all(&order, wants_halt);
}

void cluster_begin_search(struct options chosen, bool (*wants_halt)(void))
{
    give((struct order){.kind = SEARCH, .options = chosen});
    worker_start(chosen, wants_halt);
}

struct tally cluster_end_search(void)
{
    worker_halt_all();
    return tidy_up_after_search();
}
