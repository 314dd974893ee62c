/* Spawns itself, and uses the rest of MPI across the jobs. Ranks: 2 */
#include "job.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

enum {
    CHILDREN = 3
};

static const char awkward[] = "two words\nand=a line";

static char self[PATH_MAX];
static bool is_child;

static int size_of(MPI_Comm comm)
{
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

static int rank_in(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static int attribute(int key)
{
    int found, *value;
    MPI_Comm_get_attr(WORLD, key, &value, &found);
    return found ? *value : -1;
}

static void messages_go_round(MPI_Comm comm)
{
    int size = size_of(comm), rank = rank_in(comm), before = (rank + size - 1) % size;
    for (size_t bytes = 1; bytes <= MIB; bytes *= 32) {
        void *out = patterned(bytes, rank), *in = zeros(bytes),
             *expected = patterned(bytes, before);
        MPI_Status status;
        MPI_Sendrecv(out, (int)bytes, MPI_BYTE, (rank + 1) % size, 0, in, (int)bytes, MPI_BYTE,
                     MPI_ANY_SOURCE, 0, comm, &status);
        CHECK(status.MPI_SOURCE == before && memcmp(in, expected, bytes) == 0);
        free(out);
        free(in);
        free(expected);
    }
}

static void collectives_agree(MPI_Comm comm)
{
    int size = size_of(comm), rank = rank_in(comm), sum;
    for (int root = 0; root < size; root++) {
        int value = rank;
        MPI_Bcast(&value, 1, MPI_INT, root, comm);
        CHECK(value == root);
    }
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK(sum == size * (size - 1) / 2);
    int out[16], in[16];
    for (int i = 0; i < size; i++)
        out[i] = 100 * rank + i;
    MPI_Request request;
    MPI_Ialltoall(out, 1, MPI_INT, in, 1, MPI_INT, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < size; i++)
        CHECK(in[i] == 100 * i + rank);
}

static void everyone_adds_to_everyone(MPI_Comm comm, MPI_Win win, long *mine)
{
    int size = size_of(comm);
    long addend = rank_in(comm) + 1, earlier;
    *mine = 0;
    MPI_Barrier(comm);
    for (int target = 0; target < size; target++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win);
        MPI_Fetch_and_op(&addend, &earlier, MPI_LONG, target, 0, MPI_SUM, win);
        MPI_Win_unlock(target, win);
    }
    MPI_Win_fence(0, win);
    CHECK(*mine == size * (size + 1) / 2);
    MPI_Win_free(&win);
}

static bool is_on_one_host(MPI_Comm comm)
{
    char mine[MPI_MAX_PROCESSOR_NAME] = "", first[MPI_MAX_PROCESSOR_NAME] = "";
    int length;
    MPI_Get_processor_name(mine, &length);
    memcpy(first, mine, sizeof first);
    MPI_Bcast(first, sizeof first, MPI_CHAR, 0, comm);
    int is_same = strcmp(mine, first) == 0;
    MPI_Allreduce(MPI_IN_PLACE, &is_same, 1, MPI_INT, MPI_LAND, comm);
    return is_same;
}

static void windows_reach_everyone(MPI_Comm comm)
{
    long word, *base;
    MPI_Win win;
    MPI_Win_create(&word, sizeof word, 1, MPI_INFO_NULL, comm, &win);
    everyone_adds_to_everyone(comm, win, &word);
    MPI_Win_allocate(sizeof word, 1, MPI_INFO_NULL, comm, &base, &win);
    everyone_adds_to_everyone(comm, win, base);
    if (is_on_one_host(comm)) {
        MPI_Win_allocate_shared(sizeof word, 1, MPI_INFO_NULL, comm, &base, &win);
        everyone_adds_to_everyone(comm, win, base);
    }
}

static void a_file_is_shared(MPI_Comm comm)
{
    char path[64];
    int rank = rank_in(comm), all[16];
    snprintf(path, sizeof path, "/tmp/spawn_job-%d-%f", getpid(), MPI_Wtime());
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, comm);
    MPI_File file;
    CHECK(MPI_File_open(comm, path, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                        MPI_INFO_NULL, &file) == MPI_SUCCESS);
    MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_Barrier(comm);
    MPI_File_read_at_all(file, 0, all, size_of(comm), MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    for (int i = 0; i < size_of(comm); i++)
        CHECK(all[i] == i);
}

static void use(MPI_Comm comm)
{
    messages_go_round(comm);
    collectives_agree(comm);
    windows_reach_everyone(comm);
}

/* The halves each mix the jobs, and most of their members have never met the grandchild. */
static void strangers_meet_through_leaders(MPI_Comm family)
{
    MPI_Comm half, inter, everyone;
    int side = rank_in(family) % 2;
    MPI_Comm_split(family, side, 0, &half);
    if (side == 0) {
        MPI_Comm_spawn(self, (char *[]){"grandchild", NULL}, 1, MPI_INFO_NULL, 1, half, &inter,
                       MPI_ERRCODES_IGNORE);
        MPI_Comm_disconnect(&half);
        MPI_Intercomm_merge(inter, false, &half);
        MPI_Comm_disconnect(&inter);
    }
    MPI_Intercomm_create(half, 0, family, !side, 7, &inter);
    MPI_Intercomm_merge(inter, false, &everyone);
    CHECK(size_of(everyone) == size_of(family) + 1);
    use(everyone);
    MPI_Comm_disconnect(&everyone);
    MPI_Comm_disconnect(&inter);
    MPI_Comm_disconnect(&half);
}

static void be_the_grandchild(MPI_Comm parents)
{
    MPI_Comm half, inter, everyone;
    MPI_Intercomm_merge(parents, true, &half);
    MPI_Comm_disconnect(&parents);
    MPI_Intercomm_create(half, 0, MPI_COMM_NULL, -1, 7, &inter);
    MPI_Intercomm_merge(inter, false, &everyone);
    use(everyone);
    MPI_Comm_disconnect(&everyone);
    MPI_Comm_disconnect(&inter);
    MPI_Comm_disconnect(&half);
}

static void live_together(MPI_Comm inter)
{
    int others, sum;
    MPI_Comm_remote_size(inter, &others);
    MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, inter);
    CHECK(sum == others);
    MPI_Comm family;
    MPI_Intercomm_merge(inter, is_child, &family);
    CHECK(rank_in(family) == me + (is_child ? others : 0));
    use(family);
    a_file_is_shared(family);
    strangers_meet_through_leaders(family);
    MPI_Comm_disconnect(&family);
}

/* The child finalizes with its send unmatched, and the parent receives only after its notice. */
static void a_freed_send_outlives_finalize(MPI_Comm inter)
{
    void *expected = patterned(MIB, 5);
    if (is_child && me == 0) {
        static void *kept;
        MPI_Request request;
        MPI_Isend(kept = patterned(MIB, 5), MIB, MPI_BYTE, 0, 1, inter, &request);
        MPI_Request_free(&request);
        MPI_Send(NULL, 0, MPI_BYTE, 0, 2, inter);
    } else if (me == 0) {
        void *in = zeros(MIB);
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 2, inter, MPI_STATUS_IGNORE);
        usleep(20000); /* Makes it likely that the child is in MPI_Finalize. */
        MPI_Recv(in, MIB, MPI_BYTE, 0, 1, inter, MPI_STATUS_IGNORE);
        CHECK(memcmp(in, expected, MIB) == 0);
        free(in);
    }
    free(expected);
}

static void check_upbringing(char **arguments)
{
    char directory[PATH_MAX], port[MPI_MAX_PORT_NAME];
    CHECK(ranks == CHILDREN && attribute(MPI_APPNUM) == (me > 0));
    CHECK(MPI_Lookup_name(awkward, MPI_INFO_NULL, port) == MPI_SUCCESS && !strcmp(port, "a=% b"));
    if (me == 0)
        return;
    CHECK(strcmp(arguments[2], "") == 0 && strcmp(arguments[3], awkward) == 0 && !arguments[4]);
    CHECK(getcwd(directory, sizeof directory) && strcmp(directory, "/") == 0);
    const char *colour = getenv("COLOUR");
    CHECK(colour && strcmp(colour, "deep red") == 0);
}

static MPI_Comm spawn_children(void)
{
    char directory[PATH_MAX];
    memcpy(directory, self, sizeof directory);
    char *name = strrchr(directory, '/');
    *name++ = '\0';
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "wdir", "/");
    MPI_Info_set(info, "path", directory);
    MPI_Info_set(info, "env", "SHAPE=round\r\nCOLOUR=deep red\n");
    char **arguments[] = {(char *[]){"child", NULL},
                          (char *[]){"child", "", (char *)awkward, NULL}};
    int codes[CHILDREN] = {-1, -1, -1};
    MPI_Comm inter;
    MPI_Comm_spawn_multiple(2, (char *[]){self, name}, arguments, (int[]){1, CHILDREN - 1},
                            (MPI_Info[]){MPI_INFO_NULL, info}, ranks - 1, WORLD, &inter, codes);
    CHECK(codes[0] == MPI_SUCCESS && codes[CHILDREN - 1] == MPI_SUCCESS);
    MPI_Info_free(&info);
    return inter;
}

/* Beside a process that would run, and that must not be left waiting. */
static void check_spawn_fails(const char *command, MPI_Info info, const char *cause)
{
    MPI_Comm inter = WORLD;
    int codes[2] = {0}, length;
    int code =
        MPI_Comm_spawn_multiple(2, (char *[]){self, (char *)command}, MPI_ARGVS_NULL, (int[]){1, 1},
                                (MPI_Info[]){MPI_INFO_NULL, info}, 0, WORLD, &inter, codes);
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(code, text, &length);
    CHECK(class_of(code) == MPI_ERR_SPAWN && strstr(text, cause) && inter == MPI_COMM_NULL);
    CHECK(class_of(codes[0]) == MPI_ERR_SPAWN && class_of(codes[1]) == MPI_ERR_SPAWN);
}

static void failures_return_to_every_parent(void)
{
    MPI_Comm inter;
    MPI_Info info;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Info_create(&info);
    MPI_Info_set(info, "wdir", "/no/such/place");
    check_spawn_fails("./no-such-program", MPI_INFO_NULL, "cannot run ./no-such-program: No such");
    check_spawn_fails("true", MPI_INFO_NULL, "true ended before it started MPI");
    check_spawn_fails(self, info, "cannot enter /no/such/place");
    CHECK_FAILS(MPI_ERR_ARG, MPI_Comm_spawn(self, NULL, -1, info, 0, WORLD, &inter, NULL));
    CHECK_FAILS(MPI_ERR_SPAWN, MPI_Comm_spawn(self, NULL, INT_MAX, info, 0, WORLD, &inter, NULL));
    CHECK_FAILS(MPI_ERR_ROOT, MPI_Comm_spawn(self, NULL, 1, info, ranks, WORLD, &inter, NULL));
    MPI_Info_free(&info);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

int main(int count, char **arguments)
{
    start();
    CHECK(realpath("/proc/self/exe", self));
    MPI_Comm inter;
    MPI_Comm_get_parent(&inter);
    is_child = count > 1;
    CHECK(is_child == (inter != MPI_COMM_NULL));
    CHECK(attribute(MPI_UNIVERSE_SIZE) == -1 || attribute(MPI_UNIVERSE_SIZE) > ranks);
    if (is_child && strcmp(arguments[1], "grandchild") == 0) {
        be_the_grandchild(inter);
        return finish();
    }
    if (is_child) {
        check_upbringing(arguments);
    } else {
        if (me == 0)
            MPI_Publish_name(awkward, MPI_INFO_NULL, "a=% b");
        failures_return_to_every_parent();
        inter = spawn_children();
    }
    live_together(inter);
    a_freed_send_outlives_finalize(inter);
    MPI_Comm_free(&inter);
    MPI_Comm_get_parent(&inter);
    CHECK(inter == MPI_COMM_NULL);
    return finish();
}
