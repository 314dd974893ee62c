/* The command line of `sinew worth`. */
#include "cli/bench/result.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/page.h"
#include "cli/quantity.h"
#include "cli/worth/answer.h"

#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

extern const char pages_worth_js[];

enum {
    OPTION_LATENCY,
    OPTION_BANDWIDTH,
    OPTION_COST,
    OPTION_NODE_PRICE,
    OPTION_UPGRADE_PRICE,
    QUANTITIES,
    OPTION_NETWORK = QUANTITIES,
    OPTION_JSON,
    OPTION_HTML,
    OPTION_FORCE,
    OPTION_HELP,
    OPTION_IDS
};

static const struct command_option options[] = {
    {"latency", OPTION_LATENCY, "TIME", "One way for an empty message, such as 2us"},
    {"bandwidth", OPTION_BANDWIDTH, "RATE", "Of a host's link, such as 100Gb/s or 1.25GB/s"},
    {"network", OPTION_NETWORK, "RESULT",
     "Take both from a result of `sinew bench`, or its directory"},
    {"cost", OPTION_COST, "PERCENT", "What that network adds to a node's price, such as 2%"},
    {"node-price", OPTION_NODE_PRICE, "PRICE", "What a node costs now"},
    {"upgrade-price", OPTION_UPGRADE_PRICE, "PRICE", "What that network adds to it"},
    {"json", OPTION_JSON, NULL, "Print the answer as JSON"},
    {"html", OPTION_HTML, "FILE", "Also write a page that plots the speed-up"},
    {"force", OPTION_FORCE, NULL, "Let the page replace a file that exists"},
    {"help", OPTION_HELP, NULL, "Print this help"},
    {0},
};

static const struct command_syntax syntax = {
    "worth",
    options,
    .usage = "sinew worth PROFILE [OPTION...]",
    .about =
        "Tells what bounds a run that `sinew run --profile` recorded, how long it would take on\n"
        "another network, and whether that would pay. What is not given stays as it was.",
};

static quantity_parser *const parsers[QUANTITIES] = {
    [OPTION_LATENCY] = parse_seconds,     [OPTION_BANDWIDTH] = parse_bytes_per_second,
    [OPTION_COST] = parse_share,          [OPTION_NODE_PRICE] = parse_price,
    [OPTION_UPGRADE_PRICE] = parse_price,
};

struct request {
    const char *given[OPTION_IDS];
    double quantities[QUANTITIES];
    const char *profile;
    char result_path[PATH_MAX];
};

static int print_help(void)
{
    options_print_help(&syntax);
    return EXIT_SUCCESS;
}

/* Without quotes, the unit of `--latency 2 us` is the next argument, unless that names a file. */
static bool read_quantity(const struct command_option *option, const char *next, double *value,
                          struct error *error)
{
    struct error cause, unused;
    bool is_whole = parsers[option->id](optarg, value, &cause);
    if (is_whole && (!next || !*next || access(next, F_OK) == 0))
        return true;
    char joined[sizeof cause.text];
    snprintf(joined, sizeof joined, "%.200s %.200s", optarg, next ? next : "");
    double with_unit;
    if (!parsers[option->id](joined, &with_unit, &unused))
        return is_whole ||
               error_set(error, "--%s is \"%.60s\"; %.300s", option->name, optarg, cause.text);
    *value = with_unit;
    optind++;
    return true;
}

static bool read_options(int count, char **arguments, struct request *request, struct error *error)
{
    for (const struct command_option *option;
         options_next(&syntax, count, arguments, &option, error);) {
        if (!option)
            return true;
        request->given[option->id] = optarg;
        if (option->id < QUANTITIES &&
            !read_quantity(option, arguments[optind], &request->quantities[option->id], error))
            return false;
    }
    return false;
}

static bool names_network(const struct request *request)
{
    const char *const *given = request->given;
    return given[OPTION_LATENCY] || given[OPTION_BANDWIDTH] || given[OPTION_NETWORK];
}

static bool check_prices(const struct request *request, struct error *error)
{
    const char *const *given = request->given;
    double node_price = request->quantities[OPTION_NODE_PRICE];
    if (given[OPTION_COST] && given[OPTION_UPGRADE_PRICE])
        return error_set(error, "--cost and --upgrade-price say the same thing; give one of them");
    if (given[OPTION_UPGRADE_PRICE] && !given[OPTION_NODE_PRICE])
        return error_set(error, "--upgrade-price needs --node-price");
    if (given[OPTION_NODE_PRICE] && node_price < 0.01)
        return error_set(error, "--node-price is \"%.60s\"; it takes a price of at least 0.01",
                         given[OPTION_NODE_PRICE]);
    if (given[OPTION_UPGRADE_PRICE] && request->quantities[OPTION_UPGRADE_PRICE] <= -node_price)
        return error_set(error, "--upgrade-price saves more than the whole --node-price");
    return !(given[OPTION_COST] || given[OPTION_NODE_PRICE]) || names_network(request) ||
           error_set(error, "a price needs a network: give --latency, --bandwidth or --network");
}

static bool check_request(int operands, char **operand, struct request *request,
                          struct error *error)
{
    if (operands == 0)
        return error_set(error, "no profile given: sinew worth PROFILE [OPTION...]");
    if (operands > 1)
        return error_set(error, "worth takes one profile, but got \"%.100s\" and \"%.100s\"",
                         operand[0], operand[1]);
    request->profile = operand[0];
    if (request->given[OPTION_NETWORK])
        request->given[OPTION_NETWORK] =
            result_locate(request->given[OPTION_NETWORK], request->result_path);
    const char *page = request->given[OPTION_HTML];
    if (page && (document_is_same_file(page, request->profile) ||
                 document_is_same_file(page, request->given[OPTION_NETWORK])))
        return error_set(error, "--html would replace %.300s, which is an input", page);
    return check_prices(request, error);
}

static bool pose_question(const struct request *request, const struct recording *recording,
                          struct question *question, struct error *error)
{
    const char *const *given = request->given;
    const double *quantities = request->quantities;
    *question = (struct question){
        .has_link = names_network(request),
        .link = recording->link,
        .has_cost = given[OPTION_COST] || given[OPTION_UPGRADE_PRICE],
        .cost = given[OPTION_UPGRADE_PRICE]
                    ? quantities[OPTION_UPGRADE_PRICE] / quantities[OPTION_NODE_PRICE]
                    : quantities[OPTION_COST],
        .node_price = quantities[OPTION_NODE_PRICE],
    };
    if (given[OPTION_NETWORK]) {
        struct measured_network network;
        if (!result_load_network(given[OPTION_NETWORK], &network, error))
            return false;
        question->link = (struct link){network.latency_seconds, network.bytes_per_second};
        if (!link_is_possible(question->link))
            return error_set(error, "%.300s is damaged: its latency or bandwidth is out of range",
                             given[OPTION_NETWORK]);
    }
    if (given[OPTION_LATENCY])
        question->link.latency_seconds = quantities[OPTION_LATENCY];
    if (given[OPTION_BANDWIDTH])
        question->link.bytes_per_second = quantities[OPTION_BANDWIDTH];
    return true;
}

static bool write_page(const struct request *request, const struct answer *answer,
                       struct error *error)
{
    json_t *description = answer_describe_for_page(answer);
    bool is_written = page_write(request->given[OPTION_HTML], request->given[OPTION_FORCE],
                                 "Would a faster network pay?", description, pages_worth_js, error);
    json_decref(description);
    return is_written;
}

static bool respond(const struct request *request, const struct recording *recording,
                    struct error *error)
{
    struct question question;
    if (!pose_question(request, recording, &question, error))
        return false;
    struct answer answer = answer_question(recording, question);
    if (request->given[OPTION_HTML] && !write_page(request, &answer, error))
        return false;
    json_t *description = answer_describe(&answer);
    if (request->given[OPTION_JSON]) {
        json_dumpf(description, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(9));
        putchar('\n');
    } else {
        terminal_print(description);
    }
    json_decref(description);
    return true;
}

int command_worth(int count, char **arguments)
{
    struct request request = {0};
    struct error error;
    if (!read_options(count, arguments, &request, &error))
        return complain(STATUS_USAGE, "%s", error.text);
    if (request.given[OPTION_HELP])
        return print_help();
    if (!check_request(count - optind, arguments + optind, &request, &error))
        return complain(STATUS_USAGE, "%s", error.text);

    struct recording recording;
    bool is_answered = recording_load(&recording, request.profile, &error) &&
                       respond(&request, &recording, &error);
    recording_destroy(&recording);
    return is_answered ? EXIT_SUCCESS : complain(EXIT_FAILURE, "%s", error.text);
}
