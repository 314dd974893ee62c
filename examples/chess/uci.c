/* The commands between searches. One that is wrong gets a message and changes nothing. */
#include "uci.h"

#include "cluster.h"
#include "command.h"
#include "fen.h"
#include "go.h"
#include "input.h"
#include "text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_TABLE_MEBIBYTES = 32768,
    MAX_NAME_BYTES = 64,
};

static void introduce(void)
{
    printf("id name Sinew chess\n"
           "id author The Sinew project\n"
           "option name Hash type spin default %d min 1 max %d\n"
           "option name Clear Hash type button\n"
           "option name Ponder type check default false\n"
           "option name Pruning type check default true\n"
           "option name Table type check default true\n"
           "uciok\n",
           DEFAULT_TABLE_MEBIBYTES, MAX_TABLE_MEBIBYTES);
}

/* Joins the words before `end`, and moves the cursor past that. False if they do not fit. */
static bool join_words(char **cursor, const char *end, char *joined, size_t room)
{
    size_t used = 0;
    joined[0] = '\0';
    for (const char *word; used < room && (word = next_word(cursor)) && !is_word(word, end);)
        used += (size_t)snprintf(joined + used, room - used, "%s%s", used ? " " : "", word);
    return used < room;
}

static void set_table_size(const char *value)
{
    int64_t mebibytes;
    if (!parse_number(value, 1, MAX_TABLE_MEBIBYTES, &mebibytes))
        complain("setoption: Hash needs a value from 1 to %d", MAX_TABLE_MEBIBYTES);
    else if (!cluster_resize_table((int)mebibytes))
        complain("setoption: there is no memory for %s MiB on each rank", value);
}

static void set_switch(const char *name, const char *value, bool *setting)
{
    if (is_word(value, "true") || is_word(value, "false"))
        *setting = is_word(value, "true");
    else
        complain("setoption: %s needs the value true or false", name);
}

static void set_option(char *cursor, struct options *chosen)
{
    char name[MAX_NAME_BYTES];
    if (!is_word(next_word(&cursor), "name") || !join_words(&cursor, "value", name, sizeof name)) {
        complain("setoption: expected name NAME [value VALUE]");
        return;
    }
    const char *value = next_word(&cursor);
    bool may_ponder; /* It only tells a chess program that `go ponder` works. */
    if (is_word(name, "Hash"))
        set_table_size(value);
    else if (is_word(name, "Clear Hash"))
        cluster_forget_game();
    else if (is_word(name, "Ponder"))
        set_switch(name, value, &may_ponder);
    else if (is_word(name, "Pruning"))
        set_switch(name, value, &chosen->prunes);
    else if (is_word(name, "Table"))
        set_switch(name, value, &chosen->uses_table);
    else
        complain("setoption: there is no option '%s'", name);
}

static void set_position(char *cursor, struct game *result)
{
    const char *kind = next_word(&cursor);
    char fen[MAX_FEN_BYTES];
    bool fits = join_words(&cursor, "moves", fen, sizeof fen);
    bool is_start = is_word(kind, "startpos") && !fen[0];
    if (!is_start && !is_word(kind, "fen")) {
        complain("position: expected startpos or fen FEN, then perhaps moves MOVE...");
        return;
    }
    struct game game = {0};
    const char *fault =
        fits ? parse_fen(is_start ? START_FEN : fen, &game.position) : "it is too long";
    if (fault) {
        complain("position: bad FEN: %s", fault);
        return;
    }
    int played = 0;
    for (const char *word; (word = next_word(&cursor)); played++) {
        move_t move = parse_move(&game.position, word);
        if (move == NO_MOVE) {
            complain("position: move %d, '%.40s', is not a legal move such as e2e4 or e7e8q",
                     played + 1, word);
            return;
        }
        game_play(&game, move);
    }
    *result = game;
}

/* False at `quit`. */
static bool obey(char *line, struct session *session)
{
    char *arguments = NULL;
    switch (find_command(line, &arguments)) {
    case UCI:
        introduce();
        break;
    case DEBUG_MODE:
        session->is_debugging = !is_word(next_word(&arguments), "off");
        break;
    case IS_READY:
        puts("readyok");
        break;
    case SET_OPTION:
        set_option(arguments, &session->options);
        break;
    case NEW_GAME:
        cluster_forget_game();
        break;
    case POSITION:
        set_position(arguments, &session->game);
        break;
    case GO:
        go(arguments, session);
        break;
    case NO_COMMAND:
        if ((arguments = next_word(&line)))
            complain("unknown command '%.40s'", arguments);
        break;
    case QUIT:
        return false;
    case REGISTER:
    case STOP:
    case PONDER_HIT:
        break;
    }
    return true;
}

void speak_uci(void)
{
    struct session session = {.options = {.prunes = true, .uses_table = true}};
    parse_fen(START_FEN, &session.game.position);
    bool goes_on = true;
    for (char *line; goes_on && (line = input_next_line()); free(line))
        goes_on = obey(line, &session);
}
