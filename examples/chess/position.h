/* A position, and what a move does to it. Positions hold no pointers, so ranks can send them. */
#pragma once

#include "bitboard.h"

#include <stdbool.h>

/* Six bits each for the two squares, then the piece that a pawn becomes. Castling is the king's
 * move. */
typedef uint16_t move_t;

enum {
    NO_MOVE = 0,
    NO_SQUARE = SQUARES,
    FIFTY_MOVES_IN_PLIES = 100,
    CASTLINGS = 4,
};

struct position {
    bitboard of_color[2];
    bitboard of_kind[PIECE_KINDS];
    uint64_t key; /* Equal for positions that count as a repetition. */
    uint8_t board[SQUARES];
    uint8_t mover;
    uint8_t castling_rights;  /* A bit for each of `castlings`. */
    uint8_t en_passant;       /* NO_SQUARE unless such a capture is legal. */
    uint8_t quiet_plies;      /* Since a capture or a pawn's move, up to FIFTY_MOVES_IN_PLIES. */
    uint8_t repeatable_plies; /* How far back the same position may have stood. */
};

/* The keys of the positions that led to one. The last is of the position just before it. */
struct history {
    uint64_t keys[FIFTY_MOVES_IN_PLIES];
};

struct game {
    struct position position;
    struct history history;
};

struct castling {
    char letter;
    int color, king_from, king_to, rook_from, rook_to;
    bitboard between;
};

extern const struct castling castlings[CASTLINGS];

static inline move_t make_move(int from, int to, int promotion)
{
    return (move_t)(from | to << 6 | promotion << 12);
}

static inline int move_from(move_t move)
{
    return move & 63;
}

static inline int move_to(move_t move)
{
    return move >> 6 & 63;
}

static inline int move_promotion(move_t move)
{
    return move >> 12;
}

static inline bitboard occupied(const struct position *position)
{
    return position->of_color[WHITE] | position->of_color[BLACK];
}

static inline bitboard pieces(const struct position *position, int color, int piece)
{
    return position->of_color[color] & position->of_kind[piece];
}

static inline int king_square(const struct position *position, int color)
{
    return first_square(pieces(position, color, KING));
}

static inline bool is_en_passant(const struct position *position, move_t move)
{
    return move_to(move) == position->en_passant && position->board[move_from(move)] == PAWN;
}

static inline int captured_piece(const struct position *position, move_t move)
{
    return is_en_passant(position, move) ? PAWN : position->board[move_to(move)];
}

/* To set a position up: place its pieces, fill in the other fields, and finish it with the square
 * that a pawn has just skipped, or NO_SQUARE. */
void position_place(struct position *position, int color, int piece, int square);
void position_finish(struct position *position, int skipped_square);

/* The pieces of `color` that attack the square, if `obstacles` are the occupied squares. */
bitboard attackers(const struct position *position, int color, int square, bitboard obstacles);
bool is_in_check(const struct position *position);
bool leaves_king_safe(const struct position *position, move_t move);

void position_play(struct position *position, move_t move);
void position_pass(struct position *position);
void game_play(struct game *game, move_t move);
