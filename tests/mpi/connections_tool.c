/* One of two jobs that meet, and then end in some way.
 *
 *   connections_tool accept|connect|publish|look|spawn|miscarry OWN_WAY [CHILDS_WAY]
 *
 * The name of the port passes through the file `port`, or from `publish` to `look` by the launcher.
 * To miscarry is to spawn in vain, and print the error. The ways are:
 *   finish    disconnect and finalize
 *   wait      wait for a message that never comes
 *   abort     rank 0 calls MPI_Abort with 42
 *   crash     rank 0 is killed
 *   desert    disconnect, and then rank 0 calls MPI_Abort with 43
 *   survive   disconnect, wait until the other's rank 0 has gone, and finalize */
#include "job.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static MPI_Comm meet_other_job(char **arguments)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm inter;
    MPI_Comm_get_parent(&inter);
    if (strcmp(arguments[1], "spawn") == 0) {
        MPI_Comm_spawn(arguments[0], (char *[]){"child", arguments[3], NULL}, 2, MPI_INFO_NULL, 0,
                       WORLD, &inter, MPI_ERRCODES_IGNORE);
    } else if (strcmp(arguments[1], "miscarry") == 0) {
        char text[MPI_MAX_ERROR_STRING];
        MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
        int code = MPI_Comm_spawn(arguments[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, WORLD, &inter,
                                  MPI_ERRCODES_IGNORE);
        CHECK(class_of(code) == MPI_ERR_SPAWN);
        MPI_Error_string(code, text, &(int){0});
        puts(text);
        MPI_Comm_dup(WORLD, &inter);
    } else if (strcmp(arguments[1], "look") == 0) {
        MPI_Lookup_name("tool", MPI_INFO_NULL, port);
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &inter);
    } else if (strstr("accept publish", arguments[1])) {
        if (me == 0) {
            FILE *file = fopen("port.new", "w");
            MPI_Open_port(MPI_INFO_NULL, port);
            if (strcmp(arguments[1], "publish") == 0)
                MPI_Publish_name("tool", MPI_INFO_NULL, port);
            CHECK(file && fprintf(file, "%s\n", port) > 0 && fclose(file) == 0);
            CHECK(rename("port.new", "port") == 0);
        }
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &inter);
    } else if (strcmp(arguments[1], "connect") == 0) {
        FILE *file = fopen("port", "r");
        CHECK(file && fgets(port, sizeof port, file) && fclose(file) == 0);
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &inter);
    }
    return inter;
}

/* Returns the process of the other job's rank 0. */
static pid_t talk(MPI_Comm inter)
{
    int others, process;
    MPI_Comm_remote_size(inter, &others);
    int *out = patterned(others * MIB, 0), *in = zeros(others * MIB);
    for (int other = 0; other < others; other++)
        memcpy((char *)out + other * MIB, out, other ? MIB : 0);
    MPI_Alltoall(out, MIB, MPI_BYTE, in, MIB, MPI_BYTE, inter);
    CHECK(memcmp(in, out, others * MIB) == 0);
    free(out);
    free(in);
    MPI_Allreduce(&(int){me == 0 ? getpid() : 0}, &process, 1, MPI_INT, MPI_MAX, inter);
    return process;
}

int main(int count, char **arguments)
{
    start();
    CHECK(count > 2);
    const char *way = arguments[2];
    MPI_Comm inter = meet_other_job(arguments);
    pid_t other = strcmp(arguments[1], "miscarry") == 0 ? 0 : talk(inter);
    if (strcmp(way, "abort") == 0 && me == 0)
        MPI_Abort(WORLD, 42);
    if (strcmp(way, "crash") == 0 && me == 0)
        raise(SIGKILL);
    if (strstr("wait abort crash", way))
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, inter, MPI_STATUS_IGNORE);
    MPI_Comm_disconnect(&inter);
    meet();
    if (strcmp(way, "desert") == 0 && me == 0)
        MPI_Abort(WORLD, 43);
    while (strcmp(way, "survive") == 0 && kill(other, 0) == 0)
        usleep(1000);
    finish();
    printf("%s: rank %d is done\n", arguments[1], me);
    return EXIT_SUCCESS;
}
