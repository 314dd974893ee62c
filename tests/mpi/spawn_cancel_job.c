/* Cancels sends to a child while it runs, as it finalizes, and after it has gone. Ranks: 1 */
#include "job.h"

#include <signal.h>
#include <unistd.h>

enum {
    TAG_IGNORED,
    TAG_TAKEN,
    TAG_PROCESS,
};

static bool cancel(MPI_Request *request)
{
    MPI_Status status;
    int is_cancelled;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &is_cancelled);
    return is_cancelled;
}

static void be_the_parent(const char *self)
{
    MPI_Comm child;
    MPI_Request ignored[4], taken;
    int process;
    void *large = zeros(MIB);
    MPI_Comm_spawn(self, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, WORLD, &child, MPI_ERRCODES_IGNORE);
    MPI_Recv(&process, 1, MPI_INT, 0, TAG_PROCESS, child, MPI_STATUS_IGNORE);
    for (int i = 0; i < 4; i++)
        MPI_Issend(large, i == 3 ? (int)MIB : i, MPI_BYTE, 0, TAG_IGNORED, child, &ignored[i]);
    CHECK(cancel(&ignored[0]));
    MPI_Issend(NULL, 0, MPI_BYTE, 0, TAG_TAKEN, child, &taken);
    CHECK(cancel(&ignored[1]));
    while (kill(process, 0) == 0)
        usleep(1000);
    CHECK(!cancel(&taken));
    CHECK(cancel(&ignored[2]) && cancel(&ignored[3]));
    MPI_Comm_free(&child);
    free(large);
}

int main(int count, char **arguments)
{
    start();
    CHECK(count == 1);
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    if (parent == MPI_COMM_NULL) {
        be_the_parent(arguments[0]);
    } else {
        MPI_Send(&(int){getpid()}, 1, MPI_INT, 0, TAG_PROCESS, parent);
        MPI_Recv(NULL, 0, MPI_BYTE, 0, TAG_TAKEN, parent, MPI_STATUS_IGNORE);
        MPI_Comm_free(&parent);
    }
    return finish();
}
