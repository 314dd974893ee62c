/* Weighs a prediction against its cost, and describes the whole answer as JSON. */
#include "cli/worth/answer.h"

#include <math.h>
#include <stdint.h>

enum {
    ANSWER_VERSION = 1,

    /* The page's curves go from 64 times as fast to 64 times as slow, and its map by doublings. */
    PLOTTED_DOUBLINGS = 6,
    POINTS_PER_DOUBLING = 4,
};

static const char *const cause_names[CAUSES] = {"computing", "latency", "bandwidth", "imbalance",
                                                "other"};
static const char *const advice_names[] = {"yes", "unclear", "no"};

static struct estimate speedup_of(const struct recording *recording, struct estimate seconds)
{
    double elapsed = recording->elapsed_seconds;
    return (struct estimate){elapsed / seconds.high, elapsed / seconds.likely,
                             elapsed / seconds.low};
}

/* More nodes run more jobs at once, in proportion to the money. A network has to beat that. */
static enum advice advise(struct estimate speedup, double cost)
{
    const double rounding = 1e-9;
    if (speedup.low > 1 + cost + rounding)
        return ADVICE_BUY;
    return speedup.high > 1 + cost + rounding ? ADVICE_UNCLEAR : ADVICE_DO_NOT_BUY;
}

struct answer answer_question(const struct recording *recording, struct question question)
{
    struct answer answer = {recording, question, .model = model_fit(recording)};
    double elapsed = recording->elapsed_seconds;
    answer.seconds = model_predict(&answer.model, question.link);
    answer.speedup = speedup_of(recording, answer.seconds);
    answer.best_speedup = elapsed / (answer.model.floor + answer.model.by_cause[CAUSE_OTHER]);
    answer.nodes_speedup = elapsed / model_with_nodes(&answer.model, 1 + question.cost);
    answer.advice = advise(answer.speedup, question.cost);
    return answer;
}

static json_t *describe_link(struct link link)
{
    return json_pack("{sf sf}", "latency_seconds", link.latency_seconds, "bytes_per_second",
                     link.bytes_per_second);
}

static json_t *describe_count(double count)
{
    return count < (double)INT64_MAX ? json_integer((json_int_t)count) : json_real(count);
}

/* A rank waits for its partners as long as it would on a network that takes no time. */
static json_t *describe_ranks(const struct model *model)
{
    const double *by_cause = model->by_cause;
    json_t *ranks = json_array();
    for (int index = 0; index < model->recording->rank_count; index++) {
        const struct recorded_rank *rank = &model->recording->ranks[index];
        double computing = fmin(rank->computing_seconds, model->floor);
        json_array_append_new(
            ranks, json_pack("{si ss sf sf sf sf}", "rank", index, "host", rank->host_name,
                             "computing_seconds", computing, "transfer_seconds",
                             by_cause[CAUSE_LATENCY] + by_cause[CAUSE_BANDWIDTH], "waiting_seconds",
                             model->floor - computing, "other_seconds", by_cause[CAUSE_OTHER]));
    }
    return ranks;
}

static json_t *describe_calls(const struct recording *recording)
{
    json_t *rows = json_array();
    for (size_t kind = 0; kind < recording->call_kinds; kind++) {
        for (int size_class = 0; size_class < SIZE_CLASSES; size_class++) {
            struct recorded_size size = recording->calls[kind].by_size[size_class];
            if (size.count > 0)
                json_array_append_new(rows, json_pack("{ss sI so so}", "call",
                                                      recording->calls[kind].name, "from_bytes",
                                                      (json_int_t)((UINT64_C(1) << size_class) / 2),
                                                      "count", describe_count(size.count), "bytes",
                                                      describe_count(size.bytes)));
        }
    }
    return rows;
}

static json_t *describe_pairs(const struct recording *recording)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < recording->pair_count; i++) {
        struct recorded_pair pair = recording->pairs[i];
        json_array_append_new(rows, json_pack("{si so so so}", "from", pair.from, "to",
                                              pair.to < 0 ? json_null() : json_integer(pair.to),
                                              "count", describe_count(pair.count), "bytes",
                                              describe_count(pair.bytes)));
    }
    return rows;
}

static void add_members(json_t *object, json_t *members)
{
    json_object_update(object, members);
    json_decref(members);
}

static void add_run(json_t *description, const struct answer *answer)
{
    const struct recording *recording = answer->recording;
    json_t *network = describe_link(recording->link), *shares = json_object();
    json_object_set_new(network, "kind", json_string(recording->network_kind));
    for (int cause = 0; cause < CAUSES; cause++)
        json_object_set_new(shares, cause_names[cause],
                            json_real(answer->model.by_cause[cause] / recording->elapsed_seconds));
    add_members(description,
                json_pack("{ss ss sf so ss so sf}", "command", recording->command, "state",
                          recording->state, "measured_seconds", recording->elapsed_seconds,
                          "network", network, "bound_by", cause_names[answer->model.bound_by],
                          "shares", shares, "best_speedup", answer->best_speedup));
}

static void add_prediction(json_t *description, const struct answer *answer)
{
    const struct question *question = &answer->question;
    double break_even = answer->speedup.likely - 1;
    add_members(description,
                json_pack("{so sf s[ff] sf s[ff] sf}", "target", describe_link(question->link),
                          "predicted_seconds", answer->seconds.likely, "predicted_seconds_range",
                          answer->seconds.low, answer->seconds.high, "speedup",
                          answer->speedup.likely, "speedup_range", answer->speedup.low,
                          answer->speedup.high, "break_even_cost", break_even));
    if (question->node_price > 0)
        json_object_set_new(description, "break_even_price",
                            json_real(break_even * question->node_price));
    if (question->has_cost)
        add_members(description,
                    json_pack("{sf sf sf ss}", "cost", question->cost, "work_per_money",
                              answer->speedup.likely / (1 + question->cost), "more_nodes_speedup",
                              answer->nodes_speedup, "worth_it", advice_names[answer->advice]));
}

json_t *answer_describe(const struct answer *answer)
{
    json_t *description = document_create("sinew-worth", ANSWER_VERSION);
    add_run(description, answer);
    add_prediction(description, answer);
    add_members(description,
                json_pack("{s{so so so} so so so}", "words", "run", words_on_run(answer),
                          "prediction", words_on_prediction(answer), "cautions",
                          words_of_caution(answer), "ranks", describe_ranks(&answer->model),
                          "calls", describe_calls(answer->recording), "pairs",
                          describe_pairs(answer->recording)));
    return description;
}

static json_t *describe_point(const struct answer *answer, struct link link)
{
    struct estimate speedup = speedup_of(answer->recording, model_predict(&answer->model, link));
    json_t *point = describe_link(link);
    add_members(point, json_pack("{sf sf sf}", "low", speedup.low, "speedup", speedup.likely,
                                 "high", speedup.high));
    return point;
}

/* Varies one figure of the network that was asked about, widely enough to pass both networks. */
static json_t *describe_curve(const struct answer *answer, bool varies_latency)
{
    struct link link = answer->question.link, recorded = answer->recording->link;
    double *varied = varies_latency ? &link.latency_seconds : &link.bytes_per_second;
    double middle = varies_latency ? recorded.latency_seconds : recorded.bytes_per_second;
    double asked = *varied > 0 ? log2(*varied / middle) : 0;
    int first = (int)floor(fmin(-PLOTTED_DOUBLINGS, asked - 1) * POINTS_PER_DOUBLING);
    int last = (int)ceil(fmax(PLOTTED_DOUBLINGS, asked + 1) * POINTS_PER_DOUBLING);
    json_t *points = json_array();
    for (int step = first; step <= last; step++) {
        *varied = middle * exp2((double)step / POINTS_PER_DOUBLING);
        json_array_append_new(points, describe_point(answer, link));
    }
    return points;
}

/* Rows of falling latency, each by rising bandwidth. */
static json_t *describe_map(const struct answer *answer)
{
    struct link recorded = answer->recording->link;
    json_t *rows = json_array();
    for (int row = -PLOTTED_DOUBLINGS / 2; row <= PLOTTED_DOUBLINGS; row++) {
        json_t *points = json_array();
        for (int column = -PLOTTED_DOUBLINGS / 2; column <= PLOTTED_DOUBLINGS; column++) {
            struct link link = {ldexp(recorded.latency_seconds, -row),
                                ldexp(recorded.bytes_per_second, column)};
            json_array_append_new(points, describe_point(answer, link));
        }
        json_array_append_new(rows, points);
    }
    return rows;
}

json_t *answer_describe_for_page(const struct answer *answer)
{
    json_t *description = answer_describe(answer);
    add_members(description, json_pack("{so so so}", "over_latency", describe_curve(answer, true),
                                       "over_bandwidth", describe_curve(answer, false), "map",
                                       describe_map(answer)));
    return description;
}
