/* Prints an answer for a terminal: the verdict, three short tables, and the prediction. */
#include "cli/quantity.h"
#include "cli/worth/answer.h"

#include <ctype.h>
#include <string.h>

enum {
    MOST_RANK_ROWS = 16,
    MOST_PAIR_ROWS = 8,
    NARROW_WIDTH = 8,
    WIDTH = 12,
};

/* Names come from a file, and must not steer the terminal. Returns how many characters it took. */
static int print_text(const char *text)
{
    const unsigned char controls_lead = 0xc2, controls_end = 0xa0, tail_mask = 0xc0, tail = 0x80;
    int characters = 0;
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        bool is_long_control = byte[0] == controls_lead && byte[1] < controls_end;
        characters += (*byte & tail_mask) != tail;
        putchar(is_long_control || iscntrl(*byte) ? '?' : *byte);
        byte += is_long_control;
    }
    return characters;
}

static void print_cell(const char *text, int width)
{
    int room = width - print_text(text);
    printf("%*s", MAX(room, 1), "");
}

static double number_in(json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static void print_sentences(json_t *description, const char *part, const char *before)
{
    size_t index;
    json_t *sentence;
    json_array_foreach (json_object_get(json_object_get(description, "words"), part), index,
                        sentence) {
        fputs(index == 0 ? before : "", stdout);
        print_text(json_string_value(sentence));
        putchar('\n');
    }
}

static void print_rank(json_t *rank)
{
    static const char *const times[] = {"computing_seconds", "transfer_seconds", "waiting_seconds",
                                        "other_seconds"};
    printf("%-*.0f", NARROW_WIDTH, number_in(rank, "rank"));
    for (size_t i = 0; i < COUNT_OF(times); i++)
        print_cell(show_seconds(number_in(rank, times[i])).text, WIDTH);
    print_text(json_string_value(json_object_get(rank, "host")));
    putchar('\n');
}

static void print_ranks(json_t *ranks)
{
    printf("\n%-*s%-*s%-*s%-*s%-*sHost\n", NARROW_WIDTH, "Rank", WIDTH, "Computing", WIDTH,
           "Transfer", WIDTH, "Waiting", WIDTH, "Other");
    size_t index;
    json_t *rank, *most = json_array_get(ranks, 0), *least = most;
    json_array_foreach (ranks, index, rank) {
        if (json_array_size(ranks) <= MOST_RANK_ROWS)
            print_rank(rank);
        double computing = number_in(rank, "computing_seconds");
        most = computing > number_in(most, "computing_seconds") ? rank : most;
        least = computing <= number_in(least, "computing_seconds") ? rank : least;
    }
    if (json_array_size(ranks) <= MOST_RANK_ROWS)
        return;
    print_rank(most);
    print_rank(least);
    puts("These two compute the most and the least. --json and --html have all.");
}

static void print_amounts(json_t *row)
{
    printf("%-*.0f %s\n", WIDTH - 1, number_in(row, "count"),
           show_bytes(number_in(row, "bytes")).text);
}

static void print_calls(json_t *calls)
{
    size_t index;
    json_t *row;
    json_array_foreach (calls, index, row) {
        if (index == 0)
            printf("\n%-*s%-*s%-*sBytes\n", WIDTH, "Call", WIDTH, "Size from", WIDTH, "Count");
        print_cell(json_string_value(json_object_get(row, "call")), WIDTH);
        print_cell(show_bytes(number_in(row, "from_bytes")).text, WIDTH);
        print_amounts(row);
    }
}

static void print_pairs(json_t *pairs)
{
    for (size_t index = 0; index < MIN(json_array_size(pairs), MOST_PAIR_ROWS); index++) {
        json_t *row = json_array_get(pairs, index);
        if (index == 0)
            printf("\n%-*s%-*s%-*sBytes\n", WIDTH, "From rank", WIDTH, "To rank", WIDTH, "Count");
        printf("%-*.0f", WIDTH, number_in(row, "from"));
        if (json_is_null(json_object_get(row, "to")))
            print_cell("the rest", WIDTH);
        else
            printf("%-*.0f", WIDTH, number_in(row, "to"));
        print_amounts(row);
    }
    if (json_array_size(pairs) > MOST_PAIR_ROWS)
        printf("These are the busiest of %zu pairs.\n", json_array_size(pairs));
}

void terminal_print(json_t *description)
{
    print_sentences(description, "run", "");
    print_ranks(json_object_get(description, "ranks"));
    print_calls(json_object_get(description, "calls"));
    print_pairs(json_object_get(description, "pairs"));
    print_sentences(description, "prediction", "\n");
    print_sentences(description, "cautions", "\n");
}
