/* Parses a FEN, and refuses positions that no game can reach in the ways that the move generator
 * relies on. Each function returns NULL, or what is wrong. */
#include "fen.h"

#include "basics.h"
#include "text.h"

#include <ctype.h>
#include <string.h>

static const char *parse_board(const char *text, struct position *position)
{
    static const char letters[] = "pnbrqk";
    static const char *const wrong_shape = "the board must have 8 rows of 8 squares";
    int row = 7, file = 0;
    for (; *text; text++) {
        unsigned char symbol = (unsigned char)*text;
        const char *letter = strchr(letters, tolower(symbol));
        if (symbol == '/') {
            if (file != 8 || row-- == 0)
                return wrong_shape;
            file = 0;
        } else if (file >= 8) {
            return wrong_shape;
        } else if (symbol >= '1' && symbol <= '9') {
            file += symbol - '0';
        } else if (letter) {
            position_place(position, isupper(symbol) ? WHITE : BLACK,
                           PAWN + (int)(letter - letters), row * 8 + file++);
        } else {
            return "the board may hold only pnbrqk, PNBRQK, 1 to 8 and /";
        }
    }
    return row == 0 && file == 8 ? NULL : wrong_shape;
}

static const char *check_material(const struct position *position, int color)
{
    static const int at_start[PIECE_KINDS] = {[KNIGHT] = 2, [BISHOP] = 2, [ROOK] = 2, [QUEEN] = 1};
    if (count_squares(pieces(position, color, KING)) != 1)
        return "each side must have one king";
    if (pieces(position, color, PAWN) & FIRST_AND_LAST_ROWS)
        return "a pawn stands on the first or last row";
    int born_as_pawns = 0;
    for (int piece = PAWN; piece < KING; piece++)
        born_as_pawns +=
            GREATER(count_squares(pieces(position, color, piece)) - at_start[piece], 0);
    return born_as_pawns > 8 ? "a side has more than 8 pawns and promoted pieces" : NULL;
}

static bitboard checkers_of(const struct position *position, int color)
{
    return attackers(position, !color, king_square(position, color), occupied(position));
}

static const char *check_kings(const struct position *position)
{
    if (checkers_of(position, !position->mover))
        return "the side that is not to move is in check";
    /* A second check can only be uncovered, and so comes from a sliding piece. */
    bitboard checkers = checkers_of(position, position->mover);
    bitboard steppers = position->of_kind[PAWN] | position->of_kind[KNIGHT];
    if (count_squares(checkers) > 2 || count_squares(checkers & steppers) > 1)
        return "no move can have given all those checks";
    return NULL;
}

static const char *parse_castling(const char *text, struct position *position)
{
    if (is_word(text, "-"))
        return NULL;
    for (int i = 0; i < CASTLINGS; i++) {
        const struct castling *castling = &castlings[i];
        if (!strchr(text, castling->letter))
            continue;
        if (king_square(position, castling->color) != castling->king_from ||
            !(pieces(position, castling->color, ROOK) & bit(castling->rook_from)))
            return "a castling right needs its king and rook on their first squares";
        position->castling_rights |= 1 << i;
    }
    bool is_all_used = (size_t)__builtin_popcount(position->castling_rights) == strlen(text);
    return is_all_used ? NULL : "the castling rights must be - or some of KQkq";
}

static const char *parse_en_passant(const char *text, const struct position *position, int *square)
{
    if (is_word(text, "-"))
        return NULL;
    int mover = position->mover, file = tolower((unsigned char)text[0]) - 'a';
    if (strlen(text) != 2 || file < 0 || file > 7 || text[1] != (mover == WHITE ? '6' : '3'))
        return "the en passant square must be -, or on row 6 for White to move and 3 for Black";
    *square = (text[1] - '1') * 8 + file;
    if (!(pieces(position, !mover, PAWN) & bit(*square - pawn_step(mover))) ||
        occupied(position) & (bit(*square) | bit(*square + pawn_step(mover))))
        return "no pawn can just have passed the en passant square";
    return NULL;
}

static const char *parse_counters(char *cursor, struct position *position)
{
    int64_t quiet_plies = 0, move_number;
    const char *word = next_word(&cursor);
    if (word && !parse_number(word, 0, INT32_MAX, &quiet_plies))
        return "the halfmove clock must be a number, 0 or more";
    position->quiet_plies = (uint8_t)LESSER(quiet_plies, FIFTY_MOVES_IN_PLIES);
    word = next_word(&cursor);
    if (word && !parse_number(word, 0, INT32_MAX, &move_number))
        return "the move number must be a number, 0 or more";
    return next_word(&cursor) ? "it has more than six fields" : NULL;
}

const char *parse_fen(const char *fen, struct position *position)
{
    char copy[MAX_FEN_BYTES], *cursor = copy;
    if (strlen(fen) >= sizeof copy)
        return "it is too long";
    strcpy(copy, fen);
    const char *board = next_word(&cursor);
    const char *mover = next_word(&cursor);
    const char *castling = next_word(&cursor);
    const char *en_passant = next_word(&cursor);
    if (!en_passant)
        return "it needs a board, the side to move, castling rights and an en passant square";
    if (!is_word(mover, "w") && !is_word(mover, "b"))
        return "the side to move must be w or b";

    *position = (struct position){.mover = is_word(mover, "w") ? WHITE : BLACK};
    int skipped_square = NO_SQUARE;
    const char *fault = parse_board(board, position);
    fault = fault ? fault : check_material(position, WHITE);
    fault = fault ? fault : check_material(position, BLACK);
    fault = fault ? fault : check_kings(position);
    fault = fault ? fault : parse_castling(castling, position);
    fault = fault ? fault : parse_en_passant(en_passant, position, &skipped_square);
    fault = fault ? fault : parse_counters(cursor, position);
    if (!fault)
        position_finish(position, skipped_square);
    return fault;
}
