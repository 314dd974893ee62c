/* A plain evaluation: material, mobility, pawns and the king's place. Each term has a value for the
 * opening and one for the ending, and the pieces left on the board decide the blend. */
#include "evaluate.h"

#include "basics.h"

struct worth {
    int opening, ending;
};

enum {
    OPENING_PHASE = 24,
    TEMPO = 10,
};

const int piece_values[PIECE_KINDS] = {
    [PAWN] = 100, [KNIGHT] = 320, [BISHOP] = 330, [ROOK] = 500, [QUEEN] = 950};

static const int phase_weights[PIECE_KINDS] = {[KNIGHT] = 1, [BISHOP] = 1, [ROOK] = 2, [QUEEN] = 4};
static const struct worth per_reachable_square[PIECE_KINDS] = {
    [KNIGHT] = {4, 4}, [BISHOP] = {4, 4}, [ROOK] = {2, 4}, [QUEEN] = {1, 2}};
static const struct worth per_step_to_centre[PIECE_KINDS] = {
    [KNIGHT] = {6, 4}, [BISHOP] = {3, 2}, [QUEEN] = {0, 3}, [KING] = {-12, 10}};
static const struct worth central_pawn_per_row = {8, 0};
static const struct worth pawn_per_row = {1, 5};
static const struct worth passed_pawn_per_row_squared = {1, 3};
static const struct worth doubled_pawn = {-10, -20};
static const struct worth isolated_pawn = {-10, -10};
static const struct worth rook_on_open_file = {15, 5};
static const struct worth pawn_beside_king = {12, 0};
static const struct worth bishop_pair = {25, 45};

static void add(struct worth *sum, struct worth term, int times)
{
    sum->opening += term.opening * times;
    sum->ending += term.ending * times;
}

/* From 0 in a corner to 6 in the centre. */
static int centrality(int square)
{
    int file = file_of(square), row = row_of(square);
    return LESSER(file, 7 - file) + LESSER(row, 7 - row);
}

static void add_pawn(struct worth *sum, const struct position *position, int color, int square)
{
    int file = file_of(square), advance = row_of(seen_by(color, square)) - 1;
    bitboard own_file = FILE_A << file;
    bitboard next_files = (file > 0 ? own_file >> 1 : 0) | (file < 7 ? own_file << 1 : 0);
    bitboard below = bit(square - file) - 1;
    bitboard ahead = color == WHITE ? ~below << 8 : below;
    bitboard own = pieces(position, color, PAWN), theirs = pieces(position, !color, PAWN);

    add(sum, pawn_per_row, advance);
    if (file == 3 || file == 4)
        add(sum, central_pawn_per_row, LESSER(advance, 3));
    if (!(theirs & ahead & (own_file | next_files)))
        add(sum, passed_pawn_per_row_squared, advance * advance);
    add(sum, doubled_pawn, (own & ahead & own_file) != 0);
    add(sum, isolated_pawn, (own & next_files) == 0);
}

static void add_piece(struct worth *sum, const struct position *position, int color, int square)
{
    int piece = position->board[square];
    bitboard reach = piece_attacks(piece, square, occupied(position));
    bitboard own_pawns = pieces(position, color, PAWN);

    add(sum, per_step_to_centre[piece], centrality(square));
    if (piece == KING)
        add(sum, pawn_beside_king, count_squares(reach & own_pawns));
    else
        add(sum, per_reachable_square[piece], count_squares(reach & ~position->of_color[color]));
    if (piece == ROOK && !(own_pawns & FILE_A << file_of(square)))
        add(sum, rook_on_open_file, 1);
}

static struct worth worth_of_side(const struct position *position, int color, int *phase)
{
    struct worth sum = {0, 0};
    for (bitboard own = position->of_color[color]; own;) {
        int square = pop_square(&own), piece = position->board[square];
        *phase += phase_weights[piece];
        add(&sum, (struct worth){1, 1}, piece_values[piece]);
        if (piece == PAWN)
            add_pawn(&sum, position, color, square);
        else
            add_piece(&sum, position, color, square);
    }
    add(&sum, bishop_pair, count_squares(pieces(position, color, BISHOP)) >= 2);
    return sum;
}

bool lacks_mating_material(const struct position *position)
{
    const bitboard *kind = position->of_kind;
    return !(kind[PAWN] | kind[ROOK] | kind[QUEEN]) &&
           count_squares(kind[KNIGHT] | kind[BISHOP]) <= 1;
}

int evaluate(const struct position *position)
{
    if (lacks_mating_material(position))
        return DRAW;
    int phase = 0;
    struct worth lead = worth_of_side(position, position->mover, &phase);
    add(&lead, worth_of_side(position, !position->mover, &phase), -1);
    phase = LESSER(phase, OPENING_PHASE);
    return TEMPO + (lead.opening * phase + lead.ending * (OPENING_PHASE - phase)) / OPENING_PHASE;
}
