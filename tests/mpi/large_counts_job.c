/* A message of more items than an int counts. A buffer maps the same few pages again and again,
 * so it takes little memory. Ranks: 1 */
#include "job.h"

#include <sys/mman.h>
#include <unistd.h>

#define PIECE_BYTES (2 * MIB)
#define ALIASED_BYTES ((size_t)1 << 31)
#define TAIL_BYTES ((size_t)4096)
#define BYTES (ALIASED_BYTES + TAIL_BYTES)

/* Only the tail has memory of its own. */
static char *map_buffer(void)
{
    const int access = PROT_READ | PROT_WRITE;
    char *buffer = mmap(NULL, BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int piece = memfd_create("piece", 0);
    CHECK(buffer != MAP_FAILED && ftruncate(piece, PIECE_BYTES) == 0);
    for (char *at = buffer; at < buffer + ALIASED_BYTES; at += PIECE_BYTES)
        CHECK(mmap(at, PIECE_BYTES, access, MAP_SHARED | MAP_FIXED | MAP_POPULATE, piece, 0) == at);
    CHECK(mprotect(buffer + ALIASED_BYTES, TAIL_BYTES, access) == 0);
    close(piece);
    return buffer;
}

int main(void)
{
    start();
    char *out = map_buffer();
    char *in = map_buffer();
    fill(out, PIECE_BYTES, 1);
    fill(out + ALIASED_BYTES, TAIL_BYTES, 2);
    MPI_Status status;
    MPI_Count count;
    MPI_Sendrecv_c(out, BYTES, MPI_BYTE, 0, 0, in, BYTES, MPI_BYTE, 0, 0, WORLD, &status);
    MPI_Get_count_c(&status, MPI_BYTE, &count);
    CHECK(count == BYTES && count_of(&status, MPI_BYTE) == MPI_UNDEFINED);
    CHECK(is_filled(in, PIECE_BYTES, 1) && is_filled(in + ALIASED_BYTES, TAIL_BYTES, 2));
    return finish();
}
