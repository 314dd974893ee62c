/* Exits with 0 if a block of the size in its argument can be allocated, and otherwise with 3. */
#include <shmem.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    shmem_init();
    void *block = shmem_malloc(argc > 1 ? strtoull(argv[1], NULL, 10) : 1);
    shmem_finalize();
    return block ? 0 : 3;
}
