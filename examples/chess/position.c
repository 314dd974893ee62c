/* Plays moves, and keeps the position's key: the exclusive or of a number for each feature. */
#include "position.h"

#include "basics.h"

#include <stdlib.h>
#include <string.h>

const struct castling castlings[CASTLINGS] = {
    {'K', WHITE, 4, 6, 7, 5, UINT64_C(0x60)},
    {'Q', WHITE, 4, 2, 0, 3, UINT64_C(0x0e)},
    {'k', BLACK, 60, 62, 63, 61, UINT64_C(0x60) << 56},
    {'q', BLACK, 60, 58, 56, 59, UINT64_C(0x0e) << 56},
};

static uint64_t piece_key(int color, int piece, int square)
{
    return scramble((uint64_t)(color << 9 | piece << 6 | square));
}

/* The part of the key that is not about pieces. */
static uint64_t rights_key(const struct position *position)
{
    uint64_t rights = position->en_passant << 5 | position->castling_rights << 1 | position->mover;
    return scramble(~rights);
}

static void toggle(struct position *position, int color, int piece, int square)
{
    position->of_color[color] ^= bit(square);
    position->of_kind[piece] ^= bit(square);
    position->key ^= piece_key(color, piece, square);
}

void position_place(struct position *position, int color, int piece, int square)
{
    toggle(position, color, piece, square);
    position->board[square] = (uint8_t)piece;
}

static void lift(struct position *position, int color, int square)
{
    toggle(position, color, position->board[square], square);
    position->board[square] = EMPTY;
}

bitboard attackers(const struct position *position, int color, int square, bitboard obstacles)
{
    const bitboard *kind = position->of_kind;
    bitboard all = (pawn_attacks(!color, square) & kind[PAWN]) |
                   (piece_attacks(KNIGHT, square, obstacles) & kind[KNIGHT]) |
                   (piece_attacks(BISHOP, square, obstacles) & (kind[BISHOP] | kind[QUEEN])) |
                   (piece_attacks(ROOK, square, obstacles) & (kind[ROOK] | kind[QUEEN])) |
                   (piece_attacks(KING, square, obstacles) & kind[KING]);
    return all & position->of_color[color];
}

bool is_in_check(const struct position *position)
{
    int mover = position->mover;
    return attackers(position, !mover, king_square(position, mover), occupied(position)) != 0;
}

static int capture_square(const struct position *position, move_t move)
{
    return move_to(move) - (is_en_passant(position, move) ? pawn_step(position->mover) : 0);
}

bool leaves_king_safe(const struct position *position, move_t move)
{
    int from = move_from(move), to = move_to(move);
    int king = position->board[from] == KING ? to : king_square(position, position->mover);
    bitboard captured = bit(capture_square(position, move));
    bitboard obstacles = (occupied(position) & ~bit(from) & ~captured) | bit(to);
    return (attackers(position, !position->mover, king, obstacles) & ~captured) == 0;
}

static bool can_capture_en_passant(const struct position *position)
{
    int mover = position->mover, target = position->en_passant;
    for (bitboard pawns = pawn_attacks(!mover, target) & pieces(position, mover, PAWN); pawns;)
        if (leaves_king_safe(position, make_move(pop_square(&pawns), target, EMPTY)))
            return true;
    return false;
}

void position_finish(struct position *position, int skipped_square)
{
    position->en_passant = (uint8_t)skipped_square;
    if (skipped_square != NO_SQUARE && !can_capture_en_passant(position))
        position->en_passant = NO_SQUARE;
    position->key ^= rights_key(position);
}

/* Moves the rook if the move castles, and takes away the rights that the move spoils. */
static void apply_castling_rules(struct position *position, int from, int to)
{
    for (int i = 0; i < CASTLINGS; i++) {
        const struct castling *castling = &castlings[i];
        if (!(position->castling_rights & 1 << i))
            continue;
        if (from == castling->king_from && to == castling->king_to) {
            lift(position, castling->color, castling->rook_from);
            position_place(position, castling->color, ROOK, castling->rook_to);
        }
        if (from == castling->king_from || from == castling->rook_from || to == castling->rook_from)
            position->castling_rights &= ~(1 << i);
    }
}

static uint8_t one_ply_more(int plies)
{
    return (uint8_t)LESSER(plies + 1, FIFTY_MOVES_IN_PLIES);
}

void position_play(struct position *position, move_t move)
{
    int mover = position->mover, from = move_from(move), to = move_to(move);
    int piece = position->board[from];
    bool captures = captured_piece(position, move) != EMPTY;

    position->key ^= rights_key(position);
    if (captures)
        lift(position, !mover, capture_square(position, move));
    lift(position, mover, from);
    position_place(position, mover, move_promotion(move) ? move_promotion(move) : piece, to);
    if (position->castling_rights)
        apply_castling_rules(position, from, to);

    bool is_reversible = piece != PAWN && !captures;
    position->quiet_plies = is_reversible ? one_ply_more(position->quiet_plies) : 0;
    position->repeatable_plies = is_reversible ? one_ply_more(position->repeatable_plies) : 0;
    position->mover = !mover;
    position_finish(position, piece == PAWN && abs(to - from) == 16 ? (from + to) / 2 : NO_SQUARE);
}

void position_pass(struct position *position)
{
    position->key ^= rights_key(position);
    position->repeatable_plies = 0;
    position->mover = !position->mover;
    position_finish(position, NO_SQUARE);
}

void game_play(struct game *game, move_t move)
{
    uint64_t *keys = game->history.keys;
    memmove(keys, keys + 1, sizeof game->history - sizeof *keys);
    keys[FIFTY_MOVES_IN_PLIES - 1] = game->position.key;
    position_play(&game->position, move);
}
