/* Fills the attack tables. */
#include "bitboard.h"

#include <stdbool.h>

struct step {
    int files, rows;
};

static const struct step steps[DIRECTIONS] = {{0, 1},  {1, 0},  {1, 1},   {-1, 1},
                                              {0, -1}, {-1, 0}, {-1, -1}, {1, -1}};
static const struct step jumps[DIRECTIONS] = {{1, 2},   {2, 1},   {2, -1}, {1, -2},
                                              {-1, -2}, {-2, -1}, {-2, 1}, {-1, 2}};

bitboard rays[DIRECTIONS][SQUARES];
bitboard pawn_targets[2][SQUARES], knight_targets[SQUARES], king_targets[SQUARES];

/* Empty if that leaves the board. */
static bitboard after(int square, struct step step, int times)
{
    int file = file_of(square) + step.files * times, row = row_of(square) + step.rows * times;
    bool is_on_board = file >= 0 && file < 8 && row >= 0 && row < 8;
    return is_on_board ? bit(row * 8 + file) : 0;
}

void bitboard_init(void)
{
    for (int square = 0; square < SQUARES; square++) {
        for (int direction = 0; direction < DIRECTIONS; direction++) {
            knight_targets[square] |= after(square, jumps[direction], 1);
            king_targets[square] |= after(square, steps[direction], 1);
            for (int times = 1; times < 8; times++)
                rays[direction][square] |= after(square, steps[direction], times);
        }
        pawn_targets[WHITE][square] =
            after(square, steps[NORTH_EAST], 1) | after(square, steps[NORTH_WEST], 1);
        pawn_targets[BLACK][square] =
            after(square, steps[SOUTH_EAST], 1) | after(square, steps[SOUTH_WEST], 1);
    }
}
