/* Strided and block-strided puts and gets move their elements and nothing between them. */
#include "check.h"

#define SPACE_BYTES 65536

struct shape {
    ptrdiff_t dst, sst;
    size_t bsize, nblocks;
};

typedef void element_call(void *, const void *, ptrdiff_t, ptrdiff_t, size_t, int);
typedef void block_call(void *, const void *, ptrdiff_t, ptrdiff_t, size_t, size_t, int);

static const struct width {
    size_t bytes;
    element_call *put, *get;
    block_call *put_blocks, *get_blocks;
} widths[] = {
    {1, shmem_iput8, shmem_iget8, shmem_ibput8, shmem_ibget8},
    {2, shmem_iput16, shmem_iget16, shmem_ibput16, shmem_ibget16},
    {4, shmem_iput32, shmem_iget32, shmem_ibput32, shmem_ibget32},
    {8, shmem_iput64, shmem_iget64, shmem_ibput64, shmem_ibget64},
    {16, shmem_iput128, shmem_iget128, shmem_ibput128, shmem_ibget128},
};

static const struct shape shapes[] = {
    {1, 1, 1, 100}, {3, 2, 1, 500}, {1, 7, 1, 1}, {5, 3, 3, 40}, {4, 4, 4, 9}, {700, 900, 600, 4},
};

static char source[SPACE_BYTES], put_here[SPACE_BYTES];

static void check_arrival(const char *dest, struct shape shape, size_t width, int from)
{
    static char theirs[SPACE_BYTES], expected[SPACE_BYTES];
    fill(theirs, sizeof theirs, (size_t)from);
    memset(expected, 0, sizeof expected);
    for (size_t i = 0; i < shape.nblocks; i++)
        memcpy(expected + i * (size_t)shape.dst * width, theirs + i * (size_t)shape.sst * width,
               shape.bsize * width);
    CHECK(memcmp(dest, expected, sizeof expected) == 0);
}

static void move(const struct width *width, struct shape shape)
{
    char got[SPACE_BYTES] = {0};
    memset(put_here, 0, sizeof put_here);
    shmem_barrier_all();
    if (shape.bsize == 1) {
        width->put(put_here, source, shape.dst, shape.sst, shape.nblocks, right);
        width->get(got, source, shape.dst, shape.sst, shape.nblocks, right);
    } else {
        width->put_blocks(put_here, source, shape.dst, shape.sst, shape.bsize, shape.nblocks,
                          right);
        width->get_blocks(got, source, shape.dst, shape.sst, shape.bsize, shape.nblocks, right);
    }
    check_arrival(got, shape, width->bytes, right);
    shmem_barrier_all();
    check_arrival(put_here, shape, width->bytes, left);
}

int main(void)
{
    start();
    fill(source, sizeof source, (size_t)me);
    for (size_t w = 0; w < COUNT_OF(widths); w++)
        for (size_t s = 0; s < COUNT_OF(shapes); s++)
            move(&widths[w], shapes[s]);
    return finish();
}
