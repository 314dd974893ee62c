/* Reads and writes words, numbers and moves. */
#include "text.h"

#include "moves.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

char *next_word(char **cursor)
{
    char *word = *cursor + strspn(*cursor, BLANKS);
    *cursor = word + strcspn(word, BLANKS);
    if (**cursor)
        *(*cursor)++ = '\0';
    return *word ? word : NULL;
}

bool is_word(const char *word, const char *wanted)
{
    return word && strcasecmp(word, wanted) == 0;
}

bool parse_number(const char *word, int64_t least, int64_t most, int64_t *number)
{
    if (!word)
        return false;
    char *rest;
    errno = 0;
    long long value = strtoll(word, &rest, 10);
    if (errno || rest == word || *rest || value < least || value > most)
        return false;
    *number = value;
    return true;
}

move_t parse_move(const struct position *position, const char *word)
{
    struct move_list list;
    list_moves(position, &list);
    for (int i = 0; i < list.count; i++)
        if (is_word(word, move_text(list.moves[i]).text))
            return list.moves[i];
    return NO_MOVE;
}

struct move_text move_text(move_t move)
{
    static const char files[] = "abcdefgh", rows[] = "12345678";
    static const char promotions[PIECE_KINDS] = {
        [KNIGHT] = 'n', [BISHOP] = 'b', [ROOK] = 'r', [QUEEN] = 'q'};
    if (move == NO_MOVE)
        return (struct move_text){"0000"};
    int from = move_from(move), to = move_to(move);
    return (struct move_text){{files[file_of(from)], rows[row_of(from)], files[file_of(to)],
                               rows[row_of(to)], promotions[move_promotion(move)]}};
}
