/* The move generator. */
#include "moves.h"

struct generator {
    const struct position *position;
    struct move_list *list;
    bool wants_quiet_moves;
    bitboard risky; /* A move from one of these squares may leave the king in check. */
};

static void add(const struct generator *generator, move_t move)
{
    bool is_risky =
        generator->risky & bit(move_from(move)) || is_en_passant(generator->position, move);
    if (!is_risky || leaves_king_safe(generator->position, move))
        generator->list->moves[generator->list->count++] = move;
}

static void add_pawn_move(const struct generator *generator, int from, int to)
{
    if (!(bit(to) & FIRST_AND_LAST_ROWS)) {
        add(generator, make_move(from, to, EMPTY));
        return;
    }
    int least = generator->wants_quiet_moves ? KNIGHT : QUEEN;
    for (int piece = QUEEN; piece >= least; piece--)
        add(generator, make_move(from, to, piece));
}

static void add_pawn_moves(const struct generator *generator, int from)
{
    const struct position *position = generator->position;
    int mover = position->mover, step = pawn_step(mover);
    bitboard prey = position->of_color[!mover];
    if (position->en_passant != NO_SQUARE)
        prey |= bit(position->en_passant);

    bitboard targets = pawn_attacks(mover, from) & prey;
    bitboard ahead = bit(from + step) & ~occupied(position);
    targets |= generator->wants_quiet_moves ? ahead : ahead & FIRST_AND_LAST_ROWS;
    if (generator->wants_quiet_moves && ahead && row_of(seen_by(mover, from)) == 1)
        targets |= bit(from + 2 * step) & ~occupied(position);
    while (targets)
        add_pawn_move(generator, from, pop_square(&targets));
}

static void add_piece_moves(const struct generator *generator, int from)
{
    const struct position *position = generator->position;
    bitboard allowed = generator->wants_quiet_moves ? ~position->of_color[position->mover]
                                                    : position->of_color[!position->mover];
    bitboard targets = piece_attacks(position->board[from], from, occupied(position)) & allowed;
    while (targets)
        add(generator, make_move(from, pop_square(&targets), EMPTY));
}

/* The king passes the square on which the rook lands. */
static void add_castlings(const struct generator *generator)
{
    const struct position *position = generator->position;
    for (int i = 0; i < CASTLINGS; i++) {
        const struct castling *castling = &castlings[i];
        if (position->castling_rights & 1 << i && castling->color == position->mover &&
            !(occupied(position) & castling->between) &&
            !attackers(position, !position->mover, castling->rook_to, occupied(position)))
            add(generator, make_move(castling->king_from, castling->king_to, EMPTY));
    }
}

static void generate(const struct position *position, struct move_list *list, bool all)
{
    int king = king_square(position, position->mover);
    bool in_check = is_in_check(position);
    bitboard around_king = bit(king) | piece_attacks(QUEEN, king, occupied(position));
    struct generator generator = {position, list, all, in_check ? ~(bitboard)0 : around_king};

    list->count = 0;
    for (bitboard own = position->of_color[position->mover]; own;) {
        int from = pop_square(&own);
        if (position->board[from] == PAWN)
            add_pawn_moves(&generator, from);
        else
            add_piece_moves(&generator, from);
    }
    if (all && !in_check)
        add_castlings(&generator);
}

void list_moves(const struct position *position, struct move_list *list)
{
    generate(position, list, true);
}

void list_captures(const struct position *position, struct move_list *list)
{
    generate(position, list, false);
}

bool list_has(const struct move_list *list, move_t move)
{
    for (int i = 0; i < list->count; i++)
        if (list->moves[i] == move)
            return true;
    return false;
}
