/* The simulator's command line. docs/simulator.md describes it. */
#include "check.h"
#include "scenarios.h"

#include <errno.h>
#include <getopt.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

static const struct scenario {
    const char *name;
    void (*run)(uint64_t seed);
    const char *help;
} scenarios[] = {
    {"random", scenario_random, "mixed operations on a network drawn from the seed (the default)"},
    {"relays", scenario_relays, "small collectives on a network drawn from the seed"},
    {"ten-million", scenario_ten_million, "that many, through loss, reordering and duplication"},
    {"outage", scenario_outage, "mixed operations across an outage of 5 seconds"},
    {"crowd", scenario_crowd, "mixed operations by 4096 ranks on a bad network"},
    {"rates", scenario_rates, "one sender, at many rates and delays"},
    {"sharing", scenario_sharing, "several senders to one receiver"},
    {"paths", scenario_paths, "two paths, unequal MTUs, and paths that die"},
    {"scaling", scenario_scaling, "the time of a barrier and an allreduce, up to 4096 ranks"},
    {"memory", scenario_memory, "what a rank keeps for each idle peer, among 4096"},
};

static _Noreturn void exit_with_usage(FILE *stream, int status)
{
    fputs("Usage: simulator [SCENARIO] [--seed FIRST] [--count SEEDS]\n", stream);
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        fprintf(stream, "  %-12s %s\n", scenarios[i].name, scenarios[i].help);
    exit(status);
}

static _Noreturn void reject(const char *problem, const char *text)
{
    fprintf(stderr, "simulator: %s: %s\n", problem, text);
    exit_with_usage(stderr, 2);
}

static uint64_t parse_number(const char *text)
{
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (errno || end == text || *end || strchr(text, '-'))
        reject("not a whole number", text);
    return number;
}

static const struct scenario *find_scenario(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        if (strcmp(scenarios[i].name, name) == 0)
            return &scenarios[i];
    reject("no such scenario", name);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"seed", required_argument, NULL, 's'},
                                            {"count", required_argument, NULL, 'c'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    uint64_t first = 1;
    uint64_t count = 1;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 's')
            first = parse_number(optarg);
        else if (option == 'c')
            count = parse_number(optarg);
        else
            exit_with_usage(option == 'h' ? stdout : stderr, option == 'h' ? 0 : 2);
    }
    if (optind + 1 < argc)
        reject("one scenario at a time", argv[optind + 1]);
    const struct scenario *scenario = optind < argc ? find_scenario(argv[optind]) : scenarios;

    /* The tables of 4096 ranks span gigabytes, of which they touch a few pages each. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    mallopt(M_MMAP_THRESHOLD, 32 * KIB);
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (uint64_t i = 0; i < count; i++) {
        check_begin(argv[0], scenario->name, first + i);
        scenario->run(first + i);
    }
    return 0;
}
