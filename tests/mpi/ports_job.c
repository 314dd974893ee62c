/* Ports, names and joining, within one job. Ranks: 3 */
#include "job.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static MPI_Comm side; /* Rank 0 alone, or the others. */

static void check_pair(MPI_Comm inter, int expected_sum)
{
    int sum;
    MPI_Allreduce(&(int){me + 1}, &sum, 1, MPI_INT, MPI_SUM, inter);
    CHECK(sum == expected_sum);
    MPI_Comm_disconnect(&inter);
}

static void check_sides(MPI_Comm inter)
{
    check_pair(inter, me == 0 ? ranks * (ranks + 1) / 2 - 1 : 1);
}

static int connect_within(const char *port, const char *timeout, MPI_Comm *inter)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "timeout", timeout);
    int code = MPI_Comm_connect(port, info, ranks - 2, side, inter);
    MPI_Info_free(&info);
    return code;
}

static void serve(void)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm inter;
    CHECK(MPI_Open_port(MPI_INFO_NULL, port) == MPI_SUCCESS);
    CHECK(MPI_Publish_name("service", MPI_INFO_NULL, port) == MPI_SUCCESS);
    CHECK_FAILS(MPI_ERR_SERVICE, MPI_Publish_name("service", MPI_INFO_NULL, port));
    meet();
    meet(); /* A caller has come and given up. */
    CHECK(MPI_Comm_accept(port, MPI_INFO_NULL, 0, side, &inter) == MPI_SUCCESS);
    check_sides(inter);
    CHECK(MPI_Unpublish_name("service", MPI_INFO_NULL, port) == MPI_SUCCESS);
    CHECK_FAILS(MPI_ERR_SERVICE, MPI_Unpublish_name("service", MPI_INFO_NULL, port));
    CHECK(MPI_Close_port(port) == MPI_SUCCESS);
    CHECK_FAILS(MPI_ERR_PORT, MPI_Comm_accept(port, MPI_INFO_NULL, 0, side, &inter));
    CHECK_FAILS(MPI_ERR_PORT, MPI_Close_port(port));
    meet();
}

static void call(void)
{
    char port[MPI_MAX_PORT_NAME], typed[MPI_MAX_PORT_NAME + 8];
    MPI_Comm inter;
    meet();
    CHECK(MPI_Lookup_name("service", MPI_INFO_NULL, port) == MPI_SUCCESS);
    CHECK_FAILS(MPI_ERR_PORT, connect_within(port, "20ms", &inter));
    CHECK_FAILS(MPI_ERR_INFO_VALUE, connect_within(port, "soon", &inter));
    CHECK_FAILS(MPI_ERR_PORT, connect_within("sinew:1:2", "1", &inter));
    CHECK_FAILS(MPI_ERR_PORT, connect_within("", "1", &inter));
    meet();
    snprintf(typed, sizeof typed, " %s\r\n", port);
    CHECK(connect_within(typed, "100", &inter) == MPI_SUCCESS);
    check_sides(inter);
    meet();
    CHECK_FAILS(MPI_ERR_NAME, MPI_Lookup_name("service", MPI_INFO_NULL, port));
}

static void a_long_name_is_refused(void)
{
    char name[4000], port[MPI_MAX_PORT_NAME];
    memset(name, ' ', sizeof name);
    name[sizeof name - 1] = '\0';
    CHECK_FAILS(MPI_ERR_SERVICE, MPI_Publish_name(name, MPI_INFO_NULL, "port"));
    CHECK_FAILS(MPI_ERR_NAME, MPI_Lookup_name(name, MPI_INFO_NULL, port));
}

static void joining_leaves_the_socket_clean(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    MPI_Comm inter;
    CHECK_FAILS(MPI_ERR_ARG, MPI_Comm_join(fd, &inter));
    if (me == 0) {
        snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "join-%d-%f", getpid(),
                 MPI_Wtime());
        CHECK(bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, 1) == 0);
    }
    MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, WORLD);
    if (me > 1)
        return;
    CHECK(me == 0 ? (fd = accept(fd, NULL, NULL)) >= 0
                  : connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    CHECK(MPI_Comm_join(fd, &inter) == MPI_SUCCESS);
    char letter;
    CHECK(write(fd, "x", 1) == 1 && read(fd, &letter, 1) == 1 && letter == 'x');
    check_pair(inter, 2 - me);
}

static void groups_make_an_intercommunicator(void)
{
    MPI_Group everyone, groups[2];
    MPI_Comm inter;
    MPI_Comm_group(WORLD, &everyone);
    MPI_Group_incl(everyone, 1, (int[]){0}, &groups[0]);
    MPI_Group_excl(everyone, 1, (int[]){0}, &groups[1]);
    MPI_Intercomm_create_from_groups(groups[me > 0], me > 0, groups[me == 0], me == 0, "sides",
                                     MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &inter);
    check_sides(inter);
}

int main(void)
{
    start();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_split(WORLD, me > 0, 0, &side);
    (me == 0 ? serve : call)();
    a_long_name_is_refused();
    joining_leaves_the_socket_clean();
    groups_make_an_intercommunicator();
    return finish();
}
