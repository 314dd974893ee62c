/* Sets of squares, and the squares that each piece attacks. Bit 0 is a1, bit 7 h1 and bit 63 h8. */
#pragma once

#include <stdint.h>

typedef uint64_t bitboard;

enum color {
    WHITE,
    BLACK,
};

enum piece {
    EMPTY,
    PAWN,
    KNIGHT,
    BISHOP,
    ROOK,
    QUEEN,
    KING,
    PIECE_KINDS,
};

enum {
    SQUARES = 64
};

#define FILE_A UINT64_C(0x0101010101010101)
#define FIRST_AND_LAST_ROWS UINT64_C(0xff000000000000ff)

static inline bitboard bit(int square)
{
    return UINT64_C(1) << (square & (SQUARES - 1));
}

static inline int file_of(int square)
{
    return square & 7;
}

/* Chess says "rank", but here a rank is a process. */
static inline int row_of(int square)
{
    return square >> 3;
}

/* The square as that side sees it, with its own first row at the bottom. */
static inline int seen_by(int color, int square)
{
    return color == WHITE ? square : square ^ 56;
}

static inline int pawn_step(int color)
{
    return color == WHITE ? 8 : -8;
}

static inline int count_squares(bitboard set)
{
    return __builtin_popcountll(set);
}

static inline int first_square(bitboard set)
{
    return __builtin_ctzll(set);
}

static inline int pop_square(bitboard *set)
{
    int square = first_square(*set);
    *set &= *set - 1;
    return square;
}

/* The first four lead to higher squares. */
enum direction {
    NORTH,
    EAST,
    NORTH_EAST,
    NORTH_WEST,
    SOUTH,
    WEST,
    SOUTH_WEST,
    SOUTH_EAST,
    DIRECTIONS,
};

extern bitboard rays[DIRECTIONS][SQUARES];
extern bitboard pawn_targets[2][SQUARES], knight_targets[SQUARES], king_targets[SQUARES];

void bitboard_init(void);

/* A ray, less the ray behind its first obstacle. No ray leads up from h8 or down from a1, so those
 * stand in where there is no obstacle. */
static inline bitboard slide(enum direction direction, int square, bitboard occupied)
{
    bitboard ray = rays[direction][square];
    int obstacle = direction < SOUTH ? first_square((ray & occupied) | bit(63))
                                     : 63 - __builtin_clzll((ray & occupied) | bit(0));
    return ray ^ rays[direction][obstacle];
}

static inline bitboard pawn_attacks(int color, int square)
{
    return pawn_targets[color][square];
}

/* For any piece but a pawn. A line includes the first occupied square on it. */
__attribute__((always_inline)) static inline bitboard piece_attacks(int piece, int square,
                                                                    bitboard occupied)
{
    if (piece == KNIGHT)
        return knight_targets[square];
    if (piece == KING)
        return king_targets[square];
    bitboard targets = 0;
    if (piece != ROOK)
        targets |= slide(NORTH_EAST, square, occupied) | slide(NORTH_WEST, square, occupied) |
                   slide(SOUTH_EAST, square, occupied) | slide(SOUTH_WEST, square, occupied);
    if (piece != BISHOP)
        targets |= slide(NORTH, square, occupied) | slide(SOUTH, square, occupied) |
                   slide(EAST, square, occupied) | slide(WEST, square, occupied);
    return targets;
}
