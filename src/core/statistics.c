/* Composes the lines of SINEW_STATS. */
#include "core/statistics.h"

#include "core/engine.h"
#include "core/network.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

void statistics_report(void)
{
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    if (!engine.settings.stats || atomic_flag_test_and_set(&reported))
        return;
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return;
    fprintf(out, "sinew: rank %d paths: shm=%d udp=%d", engine.rank, engine.neighbour_count - 1,
            engine.size - engine.neighbour_count);
    network_describe_paths(out);
    fprintf(out, "\nsinew: rank %d counters:", engine.rank);
    network_describe_counters(out);
    fclose(out);
    dprintf(STDERR_FILENO, "%s\n", text);
    free(text);
}
