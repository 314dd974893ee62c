/* Collective reading and writing, in two phases. The region that the ranks touch is cut into one
 * domain for each of a few aggregators. In each round an aggregator takes the next window of its
 * domain: the ranks tell it their runs there, and it moves the window in one call. */
#include "coll/coll.h"
#include "core/runs.h"
#include "mpi/file.h"
#include "mpi/file_scratch.h"

#include <string.h>

enum {
    /* Pieces that are this many calls' worth of bytes apart gain nothing from being gathered. */
    CALLS_PER_PIECE = 4,
    WORD_BITS = 64,
};

/* What each rank tells all the others first. */
struct share {
    struct region region;
    size_t bytes;
    size_t pieces;
    size_t is_unordered;
};

struct plan {
    MPI_Offset start;
    MPI_Offset end;
    size_t domain_bytes;
    size_t window_bytes;
    int aggregators;
};

/* What a rank has in one window. */
struct portion_size {
    size_t runs;
    size_t bytes;
};

struct portion {
    int rank;         /* The aggregator, or the rank that it serves. */
    struct runs runs; /* From the window's start. */
    char *data;
    size_t bytes;
};

/* This rank's dealings with one aggregator. */
struct order {
    MPI_Offset origin; /* Of the window, from the view's displacement. */
    size_t first;      /* In the transfer's memory. */
    struct run_list runs;
    struct scratch packed;
};

struct gathering {
    struct transfer *transfer;
    struct comm *comm;
    struct storage *storage;
    struct plan plan;
    struct region region; /* Of this rank's transfer. */
    int code;

    struct order *orders;  /* By aggregator. */
    struct portion *mine;  /* Likewise. */
    struct portion *taken; /* Those in this rank's window. */
    int taken_count;
    struct portion_size *sizes[2]; /* By rank: sent, then received. */

    struct scratch runs;
    struct scratch data;
    struct scratch image;
    struct scratch coverage; /* A bit for each byte of the image. */
};

static struct share share_of(const struct transfer *transfer)
{
    const struct view *view = &transfer->file->view;
    size_t bytes = transfer->stretch.bytes;
    if (bytes == 0 || !view_is_ordered(view, transfer->stretch))
        return (struct share){.is_unordered = bytes > 0};
    struct region region = view_region(view, transfer->stretch);
    size_t pieces = region_bytes(region) == bytes ? 1 : MAX(bytes / view->run_bytes, 2);
    return (struct share){region, bytes, pieces, false};
}

/* Collective. Returns the sum, and how many ranks have any data. */
static struct share add_shares(struct comm *comm, struct share mine, int *takers)
{
    struct share *shares = allocate((size_t)comm->size, sizeof mine);
    coll_exchange(comm->local, COLL_ALLGATHER, shares, &mine, sizeof mine);
    struct share total = {.region.low = INT64_MAX};
    for (const struct share *share = shares; share < shares + comm->size; share++) {
        total.is_unordered |= share->is_unordered;
        if (share->bytes == 0)
            continue;
        ++*takers;
        total.region.low = MIN(total.region.low, share->region.low);
        total.region.high = MAX(total.region.high, share->region.high);
        total.bytes += share->bytes;
        total.pieces += share->pieces;
    }
    free(shares);
    return total;
}

static struct plan cut_domains(const struct file_hints *hints, struct share total)
{
    size_t stripe = (size_t)hints->stripe_bytes;
    struct region all = {total.region.low - total.region.low % hints->stripe_bytes,
                         total.region.high};
    size_t domain = ROUND_UP((region_bytes(all) - 1) / (size_t)hints->aggregators + 1, stripe);
    size_t domains = (region_bytes(all) - 1) / domain + 1;
    /* Where ranks share bytes, an aggregator holds a copy for each. */
    size_t copies = MAX(total.bytes / region_bytes(total.region), 1);
    size_t window = CLAMP((size_t)hints->buffer_bytes / copies, 1, domain);
    return (struct plan){.start = all.low,
                         .end = all.high,
                         .domain_bytes = domain,
                         .window_bytes = window > stripe ? window - window % stripe : window,
                         .aggregators = (int)domains};
}

/* Collective. Returns whether to gather. */
static bool make_plan(const struct transfer *transfer, struct plan *plan)
{
    struct file *file = transfer->file;
    long choice = file->hints.gathering[transfer->writes];
    if (file->comm->size == 1 || file->is_atomic || choice == GATHER_NEVER)
        return false;
    int takers = 0;
    struct share total = add_shares(file->comm, share_of(transfer), &takers);
    if (takers < 2 || total.is_unordered)
        return false;
    *plan = cut_domains(&file->hints, total);
    size_t span = region_bytes(total.region);
    if (MAX(span, total.bytes) / total.pieces <
        CALLS_PER_PIECE * storage_call_bytes(&file->storage))
        return true;
    /* Even a hint is not worth mostly empty rounds. */
    return choice == GATHER_ALWAYS &&
           span / plan->window_bytes <= total.pieces + total.bytes / plan->window_bytes;
}

static int rank_of(const struct gathering *gathering, int aggregator)
{
    return (int)((long)aggregator * gathering->comm->size / gathering->plan.aggregators);
}

/* It may be empty. */
static struct region window_of(const struct plan *plan, int aggregator, size_t progress)
{
    MPI_Offset low = plan->start + (MPI_Offset)((size_t)aggregator * plan->domain_bytes + progress);
    size_t bytes = MIN(plan->window_bytes, plan->domain_bytes - progress);
    return (struct region){low, CLAMP(plan->end, low, low + (MPI_Offset)bytes)};
}

static size_t my_bytes_before(const struct gathering *gathering, MPI_Offset offset)
{
    const struct transfer *transfer = gathering->transfer;
    if (offset <= gathering->region.low)
        return 0;
    if (offset >= gathering->region.high)
        return transfer->stretch.bytes;
    return view_bytes_before(&transfer->file->view, transfer->stretch, offset);
}

static void note_run(void *context, ptrdiff_t offset, size_t bytes, layout_basic basic)
{
    (void)basic;
    struct order *order = context;
    run_list_add(&order->runs, (uint64_t)(offset - order->origin), bytes);
}

static void place_order(struct gathering *gathering, int aggregator, struct region window)
{
    const struct transfer *transfer = gathering->transfer;
    const struct view *view = &transfer->file->view;
    struct order *order = &gathering->orders[aggregator];
    order->origin = window.low - view->displacement;
    order->first = my_bytes_before(gathering, window.low);
    order->runs.count = 0;
    size_t bytes = my_bytes_before(gathering, window.high) - order->first;
    view_walk(view, (struct stretch){transfer->stretch.first + order->first, bytes}, note_run,
              order);

    struct portion *portion = &gathering->mine[aggregator];
    *portion = (struct portion){.rank = rank_of(gathering, aggregator),
                                .runs = {order->runs.items, order->runs.count},
                                .bytes = bytes};
    if (bytes > 0)
        portion->data =
            scratch_stage(&order->packed, transfer->memory, order->first, bytes, transfer->writes);
    gathering->sizes[0][portion->rank] = (struct portion_size){order->runs.count, bytes};
}

/* Collective. Makes room for the portions in this rank's window; its own stays where it is. */
static void take_orders(struct gathering *gathering, int me)
{
    struct comm *comm = gathering->comm;
    struct portion_size *sizes = gathering->sizes[1];
    coll_exchange(comm->local, COLL_ALL_TO_ALL, sizes, gathering->sizes[0], sizeof *sizes);
    gathering->taken_count = 0;
    if (me < 0)
        return;
    struct portion_size total = {0};
    sizes[comm->rank] = total;
    for (int rank = 0; rank < comm->size; rank++) {
        total.runs += sizes[rank].runs;
        total.bytes += sizes[rank].bytes;
    }
    struct run *runs = (void *)scratch_take(&gathering->runs, total.runs * sizeof *runs);
    char *data = scratch_take(&gathering->data, total.bytes);
    for (int rank = 0; rank < comm->size; rank++) {
        struct portion portion = {rank, {runs, sizes[rank].runs}, data, sizes[rank].bytes};
        runs += portion.runs.count;
        data += portion.bytes;
        if (rank == comm->rank)
            portion = gathering->mine[me];
        if (portion.bytes > 0)
            gathering->taken[gathering->taken_count++] = portion;
    }
}

/* Blocks are placed from the array of portions, since they are all over memory. */
static struct coll_links link_portions(const struct portion *portions, int count, int self,
                                       bool of_runs)
{
    int *members = allocate((size_t)count + 1, sizeof *members);
    struct coll_block *blocks = allocate((size_t)count + 1, sizeof *blocks);
    int used = 0;
    for (const struct portion *portion = portions; portion < portions + count; portion++) {
        if (portion->bytes == 0 || portion->rank == self)
            continue;
        uintptr_t address = of_runs ? (uintptr_t)portion->runs.items : (uintptr_t)portion->data;
        members[used] = portion->rank;
        blocks[used].offset = (ptrdiff_t)(address - (uintptr_t)portions);
        blocks[used++].bytes = of_runs ? portion->runs.count * sizeof(struct run) : portion->bytes;
    }
    return (struct coll_links){used, members, blocks, false};
}

enum cargo {
    RUNS_TO_AGGREGATORS,
    DATA_TO_AGGREGATORS,
    DATA_FROM_AGGREGATORS
};

static void exchange(struct gathering *gathering, enum cargo cargo)
{
    struct comm *comm = gathering->comm;
    bool of_runs = cargo == RUNS_TO_AGGREGATORS;
    bool returns = cargo == DATA_FROM_AGGREGATORS;
    struct coll_links links[2];
    links[returns] =
        link_portions(gathering->mine, gathering->plan.aggregators, comm->rank, of_runs);
    links[!returns] = link_portions(gathering->taken, gathering->taken_count, comm->rank, of_runs);
    coll_run(comm->local,
             &(struct coll_call){.kind = COLL_EXCHANGE,
                                 .source = returns ? gathering->taken : gathering->mine,
                                 .destination = returns ? gathering->mine : gathering->taken,
                                 .varies = true,
                                 .links = links});
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        free((void *)links[i].members);
        free((void *)links[i].blocks);
    }
}

/* The part of the window that is wanted, from its start. */
static struct region find_wanted(const struct gathering *gathering)
{
    struct region wanted = {INT64_MAX, 0};
    for (int i = 0; i < gathering->taken_count; i++) {
        struct runs runs = gathering->taken[i].runs;
        const struct run *last = &runs.items[runs.count - 1];
        uint64_t end = last->start + (last->count - 1) * (uint64_t)last->stride + last->bytes;
        wanted.low = MIN(wanted.low, (MPI_Offset)runs.items->start);
        wanted.high = MAX(wanted.high, (MPI_Offset)end);
    }
    return wanted;
}

static void set_bits(uint64_t *words, size_t first, size_t count)
{
    size_t last = first + count - 1;
    uint64_t mask = UINT64_MAX << first % WORD_BITS;
    for (size_t i = first / WORD_BITS; i < last / WORD_BITS; i++, mask = UINT64_MAX)
        words[i] |= mask;
    words[last / WORD_BITS] |= mask & UINT64_MAX >> (WORD_BITS - 1 - last % WORD_BITS);
}

/* The first bit from `first` on that has the value, or else `end`. */
static size_t find_bit(const uint64_t *words, size_t first, size_t end, bool value)
{
    for (; first < end; first += WORD_BITS - first % WORD_BITS) {
        uint64_t word = words[first / WORD_BITS];
        uint64_t found = (value ? word : ~word) >> first % WORD_BITS;
        if (found)
            return MIN(first + (size_t)__builtin_ctzll(found), end);
    }
    return end;
}

/* Adding up the portions would not do, since they may overlap. */
static const uint64_t *map_coverage(struct gathering *gathering, size_t origin, size_t bytes)
{
    size_t map_bytes = (bytes / WORD_BITS + 1) * sizeof(uint64_t);
    uint64_t *words = memset(scratch_take(&gathering->coverage, map_bytes), 0, map_bytes);
    for (int i = 0; i < gathering->taken_count; i++) {
        struct runs runs = gathering->taken[i].runs;
        for (const struct run *run = runs.items; run < runs.items + runs.count; run++)
            for (size_t block = 0; block < run->count; block++)
                set_bits(words, run->start - origin + block * (size_t)run->stride, run->bytes);
    }
    return words;
}

static bool has_holes(const uint64_t *coverage, size_t bytes, size_t least)
{
    size_t holes = 0;
    for (size_t at = 0; holes < least && (at = find_bit(coverage, at, bytes, false)) < bytes;
         holes++)
        at = find_bit(coverage, at, bytes, true);
    return holes == least;
}

/* In this and the next, the block begins `origin` bytes into the window. */
static int write_block(struct gathering *gathering, struct region block, size_t origin)
{
    struct storage *storage = gathering->storage;
    size_t bytes = region_bytes(block);
    char *image = scratch_take(&gathering->image, bytes);
    const uint64_t *coverage = map_coverage(gathering, origin, bytes);
    bool fills = storage_may_fill_holes(storage) &&
                 has_holes(coverage, bytes, bytes / storage_call_bytes(storage) + 1);
    if (fills)
        TRY(storage_read_padded(storage, block, image));
    for (int i = 0; i < gathering->taken_count; i++) {
        const struct portion *portion = &gathering->taken[i];
        struct run_cursor cursor = run_cursor_open(portion->runs, (uintptr_t)image - origin);
        run_cursor_scatter(&cursor, portion->data, portion->bytes);
    }
    for (size_t first = 0, end; first < bytes; first = find_bit(coverage, end, bytes, true)) {
        end = fills ? bytes : find_bit(coverage, first, bytes, false);
        struct region part = {block.low + (MPI_Offset)first, block.low + (MPI_Offset)end};
        TRY(storage_write(storage, part, image + first, &(size_t){0}));
    }
    return MPI_SUCCESS;
}

static int read_block(struct gathering *gathering, struct region block, size_t origin)
{
    char *image = scratch_take(&gathering->image, region_bytes(block));
    TRY(storage_read_padded(gathering->storage, block, image));
    for (int i = 0; i < gathering->taken_count; i++) {
        const struct portion *portion = &gathering->taken[i];
        struct run_cursor cursor = run_cursor_open(portion->runs, (uintptr_t)image - origin);
        run_cursor_gather(&cursor, portion->data, portion->bytes);
    }
    return MPI_SUCCESS;
}

static int move_window(struct gathering *gathering, MPI_Offset start)
{
    bool writes = gathering->transfer->writes;
    bool locks = storage_needs_lock(gathering->storage, writes);
    struct region wanted = find_wanted(gathering);
    struct region block = {start + wanted.low, start + wanted.high};
    if (locks)
        TRY(storage_lock(gathering->storage, block, writes));
    int code = (writes ? write_block : read_block)(gathering, block, (size_t)wanted.low);
    return locks ? storage_unlock(gathering->storage, block, code) : code;
}

/* An aggregator that has failed stays in step with the others, but leaves the file alone. */
static void run_round(struct gathering *gathering, size_t progress)
{
    const struct transfer *transfer = gathering->transfer;
    const struct plan *plan = &gathering->plan;
    int me = -1;
    for (int aggregator = 0; aggregator < plan->aggregators; aggregator++) {
        place_order(gathering, aggregator, window_of(plan, aggregator, progress));
        if (gathering->mine[aggregator].rank == gathering->comm->rank)
            me = aggregator;
    }
    take_orders(gathering, me);
    exchange(gathering, RUNS_TO_AGGREGATORS);
    if (transfer->writes)
        exchange(gathering, DATA_TO_AGGREGATORS);
    if (gathering->taken_count > 0 && gathering->code == MPI_SUCCESS)
        gathering->code = move_window(gathering, window_of(plan, me, progress).low);
    if (transfer->writes)
        return;
    exchange(gathering, DATA_FROM_AGGREGATORS);
    for (int i = 0; i < plan->aggregators; i++)
        scratch_deliver(&gathering->orders[i].packed, transfer->memory, gathering->orders[i].first,
                        gathering->mine[i].bytes);
}

static void free_gathering(struct gathering *gathering)
{
    for (int i = 0; i < gathering->plan.aggregators; i++) {
        free(gathering->orders[i].runs.items);
        free(gathering->orders[i].packed.data);
    }
    void *blocks[] = {gathering->orders,    gathering->mine,       gathering->taken,
                      gathering->sizes[0],  gathering->sizes[1],   gathering->runs.data,
                      gathering->data.data, gathering->image.data, gathering->coverage.data};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

/* A rank asks only for what is in the file, so the rest of its buffer is left alone. */
static int stop_at_end_of_file(struct gathering *gathering)
{
    MPI_Offset size;
    TRY(storage_size(gathering->storage, &size));
    gathering->transfer->stretch.bytes = my_bytes_before(gathering, size);
    return MPI_SUCCESS;
}

static int gather(struct transfer *transfer, struct plan plan)
{
    struct file *file = transfer->file;
    size_t ranks = (size_t)file->comm->size;
    struct gathering gathering = {
        .transfer = transfer,
        .comm = file->comm,
        .storage = &file->storage,
        .plan = plan,
        .region = share_of(transfer).region,
        .orders = allocate((size_t)plan.aggregators, sizeof(struct order)),
        .mine = allocate((size_t)plan.aggregators, sizeof(struct portion)),
        .taken = allocate(ranks, sizeof(struct portion)),
        .sizes = {allocate(ranks, sizeof(struct portion_size)),
                  allocate(ranks, sizeof(struct portion_size))},
    };
    if (!transfer->writes && transfer->stretch.bytes > 0)
        gathering.code = stop_at_end_of_file(&gathering);
    size_t longest = MIN(plan.domain_bytes, (size_t)(plan.end - plan.start));
    for (size_t progress = 0; progress < longest; progress += plan.window_bytes)
        run_round(&gathering, progress);
    free_gathering(&gathering);
    return gathering.code;
}

int transfer_together(struct transfer *transfer, int code)
{
    struct plan plan;
    bool gathers = make_plan(transfer, &plan);
    int late = gathers ? gather(transfer, plan) : transfer_alone(transfer);
    code = file_agree(transfer->file, code != MPI_SUCCESS ? code : late);
    if (gathers && code == MPI_SUCCESS)
        transfer->done = transfer->stretch.bytes;
    return code;
}
