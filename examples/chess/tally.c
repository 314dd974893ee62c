/* Adds up the ranks' counts with gets, in which the other ranks take no part. */
#include "tally.h"

#include <shmem.h>

struct tally tally;

void tally_add(struct tally *sum, const struct tally *part)
{
    sum->nodes += part->nodes;
    sum->wasted_nodes += part->wasted_nodes;
    sum->idle_ns += part->idle_ns;
    sum->jobs += part->jobs;
    sum->notices += part->notices;
    sum->notice_delay_ns += part->notice_delay_ns;
    sum->far_reads += part->far_reads;
}

struct tally tally_of_all_ranks(void)
{
    struct tally sum = {0}, part;
    for (int rank = 0; rank < shmem_n_pes(); rank++) {
        shmem_getmem(&part, &tally, sizeof part, rank);
        tally_add(&sum, &part);
    }
    return sum;
}
