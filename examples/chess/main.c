/* A chess engine that searches with all the ranks of an OpenSHMEM job. docs/chess.md explains it.
 *
 *   oshcc -O2 *.c -o chess
 *   sinew run -n 4 ./chess bench
 */
#include "bench.h"
#include "cluster.h"
#include "fen.h"
#include "text.h"
#include "think.h"
#include "uci.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    BAD_USAGE = 2
};

static int print_usage(FILE *stream, int status)
{
    fprintf(stream,
            "usage: chess                    speak UCI\n"
            "       chess perft DEPTH [FEN]  count move sequences; DEPTH is from 0 to %d\n"
            "       chess bench [DEPTH]      search fixed positions; DEPTH is from 1 to %d\n",
            MAX_PERFT_DEPTH, MAX_DEPTH);
    return status;
}

/* The FEN may be one argument or several. */
static int run_perft(int depth, char **fen_words)
{
    char fen[MAX_FEN_BYTES + 1] = START_FEN; /* If it is filled, parse_fen finds it too long. */
    for (size_t used = 0; *fen_words && used < sizeof fen; fen_words++)
        used += (size_t)snprintf(fen + used, sizeof fen - used, "%s ", *fen_words);
    struct position position;
    const char *fault = parse_fen(fen, &position);
    if (fault) {
        fprintf(stderr, "chess: bad FEN: %s\n", fault);
        return BAD_USAGE;
    }
    cluster_perft(&position, depth, NULL);
    return EXIT_SUCCESS;
}

static int lead(int argc, char **argv)
{
    int64_t depth = DEFAULT_BENCH_DEPTH;
    if (argc == 1) {
        speak_uci();
        return EXIT_SUCCESS;
    }
    if (is_word(argv[1], "perft") && parse_number(argv[2], 0, MAX_PERFT_DEPTH, &depth))
        return run_perft((int)depth, &argv[3]);
    if (is_word(argv[1], "bench") &&
        (argc == 2 || (argc == 3 && parse_number(argv[2], 1, MAX_DEPTH, &depth))))
        return bench((int)depth) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (is_word(argv[1], "--help"))
        return print_usage(stdout, EXIT_SUCCESS);
    return print_usage(stderr, BAD_USAGE);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    shmem_init();
    if (!cluster_open()) {
        fputs("chess: out of memory\n", stderr);
        shmem_global_exit(EXIT_FAILURE);
    }
    int status = EXIT_SUCCESS;
    if (shmem_my_pe() == 0) {
        status = lead(argc, argv);
        cluster_dismiss();
    } else {
        cluster_obey();
    }
    shmem_finalize();
    return status;
}
