/* Ports, connecting through them or through a program's own socket, and publishing their names. */
#include "base/clock.h"
#include "base/list.h"
#include "boot/services.h"
#include "calls/process.h"
#include "core/engine.h"
#include "core/hang.h"
#include "core/job.h"
#include "core/progress.h"
#include "mpi/checks.h"
#include "mpi/info.h"
#include "mpi/meeting.h"
#include "udp/port.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

_Static_assert(PORT_NAME_BYTES <= MPI_MAX_PORT_NAME, "a program has room for any name");

struct open_port {
    struct list link;
    struct port port;
};

static struct {
    pthread_mutex_t lock;
    struct list open;
} ports = {PTHREAD_MUTEX_INITIALIZER, {&ports.open, &ports.open}};

int mpi_open_port(char *port_name)
{
    struct port port;
    struct error error;
    if (!port_open(&port, &job.here, engine.settings.ports, &error))
        return fail(MPI_ERR_PORT, "%s", error.text);
    struct open_port *entry = allocate(1, sizeof *entry);
    entry->port = port;
    pthread_mutex_lock(&ports.lock);
    list_append(&ports.open, &entry->link);
    pthread_mutex_unlock(&ports.lock);
    stpcpy(port_name, port.name);
    return MPI_SUCCESS;
}

/* Gives the caller a listener to close: the port's own, which is then forgotten, or a copy. */
static int take_port(const char *name, bool keeps_open, struct port *port)
{
    bool is_found = false;
    pthread_mutex_lock(&ports.lock);
    LIST_EACH (struct open_port, entry, &ports.open, link) {
        if (!port_has_name(&entry->port, name))
            continue;
        is_found = true;
        *port = entry->port;
        if (keeps_open) {
            port->listener = fcntl(port->listener, F_DUPFD_CLOEXEC, 0);
        } else {
            list_remove(&entry->link);
            free(entry);
        }
        break;
    }
    pthread_mutex_unlock(&ports.lock);
    if (!is_found)
        return fail(MPI_ERR_PORT, "\"%.100s\" is no port that this process has open", name);
    return port->listener >= 0 ? MPI_SUCCESS : fail(MPI_ERR_PORT, "cannot use the port: %m");
}

int mpi_close_port(const char *port_name)
{
    struct port port;
    TRY(take_port(port_name, false, &port));
    port_close(&port);
    return MPI_SUCCESS;
}

static int read_patience(struct info *info, uint64_t timeout_ns, struct patience *patience)
{
    char value[MPI_MAX_INFO_VAL + 1];
    if (info_get(info, "timeout", value) && !settings_parse_time(value, &timeout_ns))
        return fail(MPI_ERR_INFO_VALUE, "timeout is \"%.60s\"; it takes a time such as 30 or 500ms",
                    value);
    *patience = (struct patience){timeout_ns == NEVER_NS ? NEVER_NS : clock_now_ns() + timeout_ns,
                                  progress_poll};
    return MPI_SUCCESS;
}

static int accept_line(const char *name, struct info *info, int *line)
{
    struct patience patience;
    struct port port;
    struct error error;
    TRY(read_patience(info, NEVER_NS, &patience));
    TRY(take_port(name, true, &port));
    struct hang_note note;
    hang_leave_note(&note, "MPI_Comm_accept", hang_say_text, "a process to connect");
    *line = port_accept(&port, patience, &error);
    hang_withdraw_note(&note);
    close(port.listener);
    return *line >= 0 ? MPI_SUCCESS : fail(MPI_ERR_PORT, "nobody connected: %s", error.text);
}

static int connect_line(const char *name, struct info *info, int *line)
{
    struct patience patience;
    struct error error;
    TRY(read_patience(info, engine.settings.connect_timeout_ns, &patience));
    struct hang_note note;
    hang_leave_note(&note, "MPI_Comm_connect", hang_say_text, "the port's owner to accept");
    *line = port_connect(name, &job.here, patience, &error);
    hang_withdraw_note(&note);
    return *line >= 0 ? MPI_SUCCESS : fail(MPI_ERR_PORT, "%s", error.text);
}

static int meet_at_port(int (*find_line)(const char *, struct info *, int *), const char *name,
                        struct info *info, int root, struct comm *comm, struct comm **newcomm)
{
    TRY(check_rank("root", root, comm->size, MPI_ERR_ROOT));
    struct meeting meeting = {comm, root, MPI_ERR_PORT, {.line = -1}};
    int code = comm->rank == root ? check_pointer("port_name", name) : MPI_SUCCESS;
    if (comm->rank == root && code == MPI_SUCCESS)
        code = find_line(name, info, &meeting.liaison.line);
    code = meeting_hold(&meeting, code, newcomm);
    if (meeting.liaison.line >= 0)
        close(meeting.liaison.line);
    return code;
}

int mpi_comm_accept(const char *port_name, struct info *info, int root, struct comm *comm,
                    struct comm **newcomm)
{
    return meet_at_port(accept_line, port_name, info, root, comm, newcomm);
}

int mpi_comm_connect(const char *port_name, struct info *info, int root, struct comm *comm,
                     struct comm **newcomm)
{
    return meet_at_port(connect_line, port_name, info, root, comm, newcomm);
}

int mpi_comm_join(int fd, struct comm **intercomm)
{
    int type = 0;
    struct sockaddr_storage peer;
    if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0 ||
        type != SOCK_STREAM ||
        getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) != 0)
        return fail(MPI_ERR_ARG, "fd is %d, which is not a connected stream socket", fd);
    struct group *alone = group_new(&engine.rank, 1);
    struct comm *self =
        comm_new(object_find(MPI_COMM_SELF, OBJECT_COMM), coll_mint_context(), alone, NULL);
    group_release(alone);
    int code = meeting_hold(&(struct meeting){self, 0, MPI_ERR_OTHER, {.line = fd}}, MPI_SUCCESS,
                            intercomm);
    comm_release(self);
    return code;
}

int mpi_publish_name(const char *service_name, const char *port_name)
{
    struct error error;
    if (strlen(port_name) >= MPI_MAX_PORT_NAME)
        return fail(MPI_ERR_PORT, "port_name has more than %d characters", MPI_MAX_PORT_NAME - 1);
    if (!services_publish(&job.launcher, service_name, port_name, &error))
        return fail(MPI_ERR_SERVICE, "cannot publish \"%.100s\": %s", service_name, error.text);
    return MPI_SUCCESS;
}

int mpi_unpublish_name(const char *service_name)
{
    struct error error;
    if (!services_unpublish(&job.launcher, service_name, &error))
        return fail(MPI_ERR_SERVICE, "cannot unpublish \"%.100s\": %s", service_name, error.text);
    return MPI_SUCCESS;
}

int mpi_lookup_name(const char *service_name, char *port_name)
{
    struct error error;
    if (!services_look_up(&job.launcher, service_name, port_name, MPI_MAX_PORT_NAME, &error))
        return fail(MPI_ERR_NAME, "cannot find \"%.100s\": %s", service_name, error.text);
    return MPI_SUCCESS;
}
