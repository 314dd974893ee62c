/* Random views, hints and forms of access against a model of the file; and the system calls that
 * they come to. Ranks: 1 4 */
#include "files.h"

#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>

enum {
    TRIALS = 80,
    TRIALS_PER_LARGE_ONE = 40,
    TILES = 3,
    HOLE = -1,
    UNTOUCHED = -7,
    BACKGROUND = 0x55,
};

enum form {
    INDEPENDENT,
    NONBLOCKING,
    COLLECTIVE,
    NONBLOCKING_COLLECTIVE,
    SPLIT,
    FORMS
};

static _Atomic int reads, writes;
static _Atomic int lock_watcher = -1; /* Another descriptor of a file that must be locked. */

static void check_locked(short rival, off_t offset, size_t bytes)
{
    off_t ends[] = {offset, offset + (off_t)bytes - 1};
    for (size_t i = 0; i < COUNT_OF(ends) && lock_watcher >= 0; i++) {
        struct flock lock = {.l_type = rival, .l_start = ends[i], .l_len = 1};
        CHECK(fcntl(lock_watcher, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK);
    }
}

/* The library's calls come here. */
__attribute__((visibility("default"))) ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
    reads++;
    check_locked(F_WRLCK, offset, nbytes);
    return syscall(SYS_pread64, fd, buf, nbytes, offset);
}

__attribute__((visibility("default"))) ssize_t pwrite(int fd, const void *buf, size_t n,
                                                      off_t offset)
{
    writes++;
    check_locked(F_RDLCK, offset, n);
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}

/* Every rank draws the same numbers. */
static int below(int limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int)(state >> 33) % limit;
}

#define ONE_OF(...)                                                                                \
    ((const char *[]){__VA_ARGS__}[below(sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))])

/* Places and lengths are in ints. */
struct trial {
    int tile;
    int *owners; /* Of each place in the tile. */
    size_t displacement;
    bool is_external;
    int *model; /* The file after the displacement, as a program would read it. */
    int size;
};

/* The part of its view that a rank reads or writes. */
struct part {
    int first;
    int count;
    int *places; /* In the file. */
};

static void deal_tile(struct trial *trial)
{
    int longest = 1 << below(7);
    bool is_regular = below(2);
    int takers = ranks + below(2);
    trial->owners = zeros((size_t)trial->tile * sizeof(int));
    for (int place = 0, piece = 0; place < trial->tile; piece++) {
        int owner = is_regular ? piece % takers : below(takers);
        int length = is_regular ? longest : 1 + below(longest);
        for (; length > 0 && place < trial->tile; length--)
            trial->owners[place++] = owner < ranks ? owner : HOLE;
    }
}

static void set_view(MPI_File file, const struct trial *trial)
{
    int *places = zeros((size_t)trial->tile * sizeof(int));
    int count = 0;
    for (int place = 0; place < trial->tile; place++)
        if (trial->owners[place] == me)
            places[count++] = place;
    MPI_Datatype mine;
    MPI_Type_create_indexed_block(count, 1, places, MPI_INT, &mine);
    MPI_Datatype tile = spaced(mine, trial->tile * (MPI_Aint)sizeof(int));
    MPI_File_set_view(file, (MPI_Offset)trial->displacement, MPI_INT, tile,
                      trial->is_external ? "external32" : "native", MPI_INFO_NULL);
    MPI_Type_free(&mine);
    MPI_Type_free(&tile);
    free(places);
}

static struct part draw_part(const struct trial *trial, int rank)
{
    struct part part = {.places = zeros(TILES * (size_t)trial->tile * sizeof(int))};
    int shown = 0;
    for (int place = 0; place < TILES * trial->tile; place++)
        if (trial->owners[place % trial->tile] == rank)
            part.places[shown++] = place;
    part.first = below(2) ? 0 : below(shown + 1);
    part.count = below(2) ? shown - part.first : below(shown - part.first + 1);
    return part;
}

static int access_in(enum form form, bool is_write, MPI_File file, struct part part, int *values,
                     MPI_Datatype type)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
#define EITHER(before, after, ...)                                                                 \
    (is_write ? MPI_File_##before##write##after(file, __VA_ARGS__)                                 \
              : MPI_File_##before##read##after(file, __VA_ARGS__))
    if (form == INDEPENDENT) {
        EITHER(, _at, part.first, values, part.count, type, &status);
    } else if (form == NONBLOCKING) {
        EITHER(i, _at, part.first, values, part.count, type, &request);
    } else if (form == COLLECTIVE) {
        EITHER(, _at_all, part.first, values, part.count, type, &status);
    } else if (form == NONBLOCKING_COLLECTIVE) {
        EITHER(i, _at_all, part.first, values, part.count, type, &request);
    } else {
        EITHER(, _at_all_begin, part.first, values, part.count, type);
        EITHER(, _at_all_end, values, &status);
    }
    if (request != MPI_REQUEST_NULL)
        MPI_Wait(&request, &status);
    return count_of(&status, MPI_INT);
}

static void write_part(MPI_File file, struct trial *trial)
{
    int step = 1 + below(2);
    int *values = zeros(TILES * (size_t)(trial->tile * step) * sizeof(int));
    struct part mine = {0};
    for (int rank = 0; rank < ranks; rank++) {
        struct part part = draw_part(trial, rank);
        for (int i = 0; i < part.count; i++) {
            int place = part.places[part.first + i];
            trial->model[place] = place * ranks + rank + 1;
            trial->size = place < trial->size ? trial->size : place + 1;
            if (rank == me)
                values[i * step] = trial->model[place];
        }
        free(part.places);
        if (rank == me)
            mine = part;
    }
    MPI_Datatype type = spaced(MPI_INT, step * (MPI_Aint)sizeof(int));
    CHECK(access_in(below(FORMS), true, file, mine, values, type) == mine.count);
    MPI_Type_free(&type);
    free(values);
}

static void check_file(const struct trial *trial)
{
    char *data = contents(NAME, trial->displacement + (size_t)trial->size * sizeof(int));
    for (size_t i = 0; i < trial->displacement; i++)
        CHECK(data[i] == BACKGROUND);
    for (int place = 0; place < trial->size; place++) {
        uint32_t value;
        memcpy(&value, data + trial->displacement + (size_t)place * sizeof value, sizeof value);
        CHECK((int)(trial->is_external ? be32toh(value) : value) == trial->model[place]);
    }
    free(data);
}

/* It may pass the end of the file. */
static void read_part(MPI_File file, const struct trial *trial)
{
    for (int rank = 0; rank < me; rank++)
        free(draw_part(trial, rank).places);
    struct part mine = draw_part(trial, me);
    for (int rank = me + 1; rank < ranks; rank++)
        free(draw_part(trial, rank).places);
    int step = 1 + below(2);
    int *values = zeros((size_t)(mine.count * step) * sizeof(int));
    for (int i = 0; i < mine.count * step; i++)
        values[i] = UNTOUCHED;
    MPI_Datatype type = spaced(MPI_INT, step * (MPI_Aint)sizeof(int));
    int found = access_in(below(FORMS), false, file, mine, values, type);
    for (int i = 0; i < mine.count * step; i++) {
        int place = mine.places[mine.first + i / step];
        CHECK((place < trial->size) == (i / step < found));
        CHECK(values[i] ==
              (place < trial->size && i % step == 0 ? trial->model[place] : UNTOUCHED));
    }
    MPI_Type_free(&type);
    free(values);
    free(mine.places);
}

static MPI_File open_with_random_hints(bool is_large)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", is_large ? "100000" : ONE_OF("61", "256", "1000", ""));
    MPI_Info_set(info, "cb_nodes", ONE_OF("1", "2", "3", ""));
    MPI_Info_set(info, "striping_unit", ONE_OF("1", "50", "512", ""));
    MPI_Info_set(info, "collective_buffering", ONE_OF("true", "true", "true", "false"));
    bool is_nfs = below(3) == 0;
    MPI_Info_set(info, "sinew_locking", is_nfs ? "" : ONE_OF("nothing", "writes"));
    MPI_File file;
    MPI_File_open(WORLD, is_nfs ? "nfs:" NAME : NAME, TEMPORARY, info, &file);
    MPI_Info_free(&info);
    if (is_nfs)
        lock_watcher = open(NAME, O_RDWR);
    return file;
}

static void run_trial(bool is_large)
{
    struct trial trial = {.tile = is_large ? 50000 : 1 + below(400)};
    trial.displacement = (size_t)below(100);
    trial.is_external = below(4) == 0;
    trial.size = below(2) * below(TILES * trial.tile);
    trial.model = zeros(TILES * (size_t)trial.tile * sizeof(int));
    memset(trial.model, BACKGROUND, (size_t)trial.size * sizeof(int));
    deal_tile(&trial);

    MPI_File file = open_with_random_hints(is_large);
    size_t old_bytes = trial.displacement + (size_t)trial.size * sizeof(int);
    char *old = memset(zeros(old_bytes), BACKGROUND, old_bytes);
    MPI_File_write_all(file, old, me == 0 ? (int)old_bytes : 0, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_set_atomicity(file, below(8) == 0);
    set_view(file, &trial);
    write_part(file, &trial);
    meet();
    check_file(&trial);
    read_part(file, &trial);
    MPI_File_close(&file);
    if (lock_watcher >= 0)
        close(atomic_exchange(&lock_watcher, -1));
    free(old);
    free(trial.owners);
    free(trial.model);
}

static int total(_Atomic int *calls)
{
    int sum = atomic_exchange(calls, 0);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    return sum;
}

static void small_pieces_become_large_calls(void)
{
    const int count = (int)(MIB / sizeof(int));
    int *values = my_turns(count);
    MPI_File file = open_file(NAME, TEMPORARY);
    view_in_turn(file);
    reads = writes = 0;
    MPI_File_write_at_all(file, 0, values, count, MPI_INT, MPI_STATUS_IGNORE);
    int calls = total(&writes);
    CHECK(calls >= 1 && calls <= ranks && total(&reads) == 0);
    check_indexes(NAME, count * ranks);
    MPI_File_read_at_all(file, 0, values, count, MPI_INT, MPI_STATUS_IGNORE);
    calls = total(&reads);
    CHECK(calls >= 1 && calls <= ranks);
    MPI_File_close(&file);
    free(values);
}

/* Each access is several system calls, since its pieces are far apart. */
static void atomic_accesses_do_not_mix(void)
{
    int values[8] = {0};
    MPI_File file = open_file(NAME, TEMPORARY);
    MPI_Datatype far = spaced(MPI_INT, (MPI_Aint)MIB);
    MPI_File_set_view(file, 0, MPI_INT, far, "native", MPI_INFO_NULL);
    MPI_File_set_atomicity(file, true);
    lock_watcher = open(NAME, O_RDWR);
    for (int round = 0; round < 200; round++) {
        for (size_t i = 0; i < COUNT_OF(values); i++)
            values[i] = round * ranks + me;
        MPI_File_write_at(file, 0, values, COUNT_OF(values), MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_read_at(file, 0, values, COUNT_OF(values), MPI_INT, MPI_STATUS_IGNORE);
        CHECK(memcmp(values, values + 1, sizeof values - sizeof *values) == 0);
    }
    MPI_File_close(&file);
    close(atomic_exchange(&lock_watcher, -1));
    MPI_Type_free(&far);
}

static void a_view_for_reading_may_overlap_itself(void)
{
    MPI_File file = open_file(NAME, CREATED);
    MPI_File_write_at_all(file, 0, "abcdefg", me == 0 ? 7 : 0, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    file = open_file(NAME, MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE);
    MPI_Datatype twice;
    MPI_Type_vector(2, 2, 1, MPI_CHAR, &twice);
    MPI_File_set_view(file, 1, MPI_CHAR, committed(twice), "native", MPI_INFO_NULL);
    char text[9] = "";
    MPI_File_read_all(file, text, 8, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK(strcmp(text, "bccdeffg") == 0);
    MPI_File_close(&file);
    MPI_Type_free(&twice);
}

int main(void)
{
    start_in_directory(MPI_THREAD_SINGLE);
    for (int trial = 1; trial <= TRIALS; trial++)
        run_trial(trial % TRIALS_PER_LARGE_ONE == 0);
    small_pieces_become_large_calls();
    atomic_accesses_do_not_mix();
    a_view_for_reading_may_overlap_itself();
    return finish_in_directory();
}
