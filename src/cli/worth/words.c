/* The answer in plain words, for the terminal and the page alike. */
#include "cli/quantity.h"
#include "cli/worth/answer.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

/* Less unexplained time than this is the noise of any machine. */
static const double least_notable_share = 0.1;
static const double least_notable_sharing = 1.1;

PRINTF_LIKE(2) static void say(json_t *sentences, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_array_append_new(sentences, json_vsprintf(format, arguments));
    va_end(arguments);
}

static const char *plural(int count)
{
    return count == 1 ? "" : "s";
}

static struct shown share_of(const struct answer *answer, enum cause cause)
{
    return show_share(answer->model.by_cause[cause] / answer->recording->elapsed_seconds);
}

static bool ran_on(const struct answer *answer, const char *kind)
{
    return strcmp(answer->recording->network_kind, kind) == 0;
}

static void say_what_ran(json_t *sentences, const struct answer *answer)
{
    const struct recording *recording = answer->recording;
    say(sentences, "%s ran for %s as %d rank%s on %d host%s.", recording->command,
        show_seconds(recording->elapsed_seconds).text, recording->rank_count,
        plural(recording->rank_count), recording->host_count, plural(recording->host_count));
    if (!ran_on(answer, "none"))
        say(sentences, "Its network was %s, with %s one way and %s.",
            ran_on(answer, "udp") ? "UDP" : recording->network_kind,
            show_seconds(recording->link.latency_seconds).text,
            show_rate(recording->link.bytes_per_second).text);
}

json_t *words_on_run(const struct answer *answer)
{
    static const struct {
        const char *name, *symptom, *cure;
    } verdicts[] = {
        [CAUSE_COMPUTING] = {"computing", "goes to the program's own work",
                             "Faster processors or more nodes would help most."},
        [CAUSE_LATENCY] = {"latency", "goes to waiting for messages to cross, whatever their size",
                           "Less delay would help, and so would fewer round trips."},
        [CAUSE_BANDWIDTH] =
            {"bandwidth", "goes to moving bytes",
             "A higher rate would help, and so would working while the bytes move."},
        [CAUSE_IMBALANCE] = {"imbalance", "goes to waiting for a late partner",
                             "No network shortens that wait; spreading the work more evenly does."},
    };
    enum cause cause = answer->model.bound_by;
    json_t *sentences = json_array();
    bool is_sure = answer->model.by_cause[cause] >= answer->model.by_cause[CAUSE_OTHER];
    say(sentences, "%s by %s: %s of the time %s.", is_sure ? "Bound" : "Probably bound",
        verdicts[cause].name, share_of(answer, cause).text, verdicts[cause].symptom);
    say(sentences, "%s", verdicts[cause].cure);
    say(sentences, "On a network that took no time, the speed-up would be about %s.",
        show_speedup(answer->best_speedup).text);
    say_what_ran(sentences, answer);
    return sentences;
}

static void say_advice(json_t *sentences, const struct answer *answer)
{
    static const char *const advice[] = {"Worth it", "Too close to call", "Not worth it"};
    double cost = answer->question.cost;
    double gain = answer->speedup.likely / (1 + cost) - 1;
    say(sentences, "%s: it costs %s %s, and gives %s %s work for the money.",
        advice[answer->advice], show_share(fabs(cost)).text, cost < 0 ? "less" : "more",
        show_share(fabs(gain)).text, gain < 0 ? "less" : "more");
    if (cost > 0)
        say(sentences,
            "The same money in more nodes would run %s more jobs, or speed this one up by about %s "
            "if its work divides perfectly.",
            show_share(cost).text, show_speedup(answer->nodes_speedup).text);
    else if (cost < 0)
        say(sentences, "Saving as much on nodes would run %s fewer jobs, or this one at about %s.",
            show_share(-cost).text, show_speedup(answer->nodes_speedup).text);
}

static void say_break_even(json_t *sentences, const struct answer *answer)
{
    double gain = answer->speedup.likely - 1, node_price = answer->question.node_price;
    const char *verb = gain < 0 ? "saves" : "adds";
    if (node_price > 0)
        say(sentences, "It breaks even if it %s %s a node, which is %s of %s.", verb,
            show_price(fabs(gain) * node_price).text, show_share(fabs(gain)).text,
            show_price(node_price).text);
    else
        say(sentences, "It breaks even if it %s %s of a node's price.", verb,
            show_share(fabs(gain)).text);
}

json_t *words_on_prediction(const struct answer *answer)
{
    const struct question *question = &answer->question;
    json_t *sentences = json_array();
    if (!question->has_link)
        return sentences;
    say(sentences, "With %s one way and %s, it would take %s (%s to %s).",
        show_seconds(question->link.latency_seconds).text,
        show_rate(question->link.bytes_per_second).text, show_seconds(answer->seconds.likely).text,
        show_seconds(answer->seconds.low).text, show_seconds(answer->seconds.high).text);
    say(sentences, "That is a speed-up of %s (%s to %s).",
        show_speedup(answer->speedup.likely).text, show_speedup(answer->speedup.low).text,
        show_speedup(answer->speedup.high).text);
    if (question->has_cost)
        say_advice(sentences, answer);
    say_break_even(sentences, answer);
    return sentences;
}

static void say_how_it_ended(json_t *sentences, const struct recording *recording)
{
    if (strcmp(recording->state, "finished") == 0)
        return;
    if (recording->aborting_rank < 0)
        say(sentences, "The job was killed, or is still running. This is its run so far.");
    else if (recording->abort_signal > 0)
        say(sentences, "The job aborted: rank %d got signal %d (%s). This is its run until then.",
            recording->aborting_rank, recording->abort_signal, strsignal(recording->abort_signal));
    else
        say(sentences, "The job was aborted by rank %d. This is its run until then.",
            recording->aborting_rank);
}

static bool mostly_reads(const struct recording *recording)
{
    double reads = 0, all = 0;
    for (size_t kind = 0; kind < recording->call_kinds; kind++) {
        const struct recorded_calls *calls = &recording->calls[kind];
        bool may_poll = strcmp(calls->name, "get") == 0 || strcmp(calls->name, "atomic") == 0;
        for (int size_class = 0; size_class < SIZE_CLASSES; size_class++) {
            all += calls->by_size[size_class].count;
            reads += may_poll ? calls->by_size[size_class].count : 0;
        }
    }
    return reads > all / 2;
}

json_t *words_of_caution(const struct answer *answer)
{
    const struct model *model = &answer->model;
    json_t *sentences = json_array();
    say_how_it_ended(sentences, answer->recording);
    if (model->by_cause[CAUSE_OTHER] >= least_notable_share * answer->recording->elapsed_seconds)
        say(sentences,
            "%s of the time passed in the library and is not explained, as when ranks share cores "
            "or packets are lost. Predictions leave it as it is.",
            share_of(answer, CAUSE_OTHER).text);
    if (model->by_cause[CAUSE_LATENCY] >=
            least_notable_share * answer->recording->elapsed_seconds &&
        mostly_reads(answer->recording))
        say(sentences,
            "Most calls are gets or atomics. If the program polls more than one remote "
            "word at a time, that waiting counts as latency, and the gain is overstated.");
    if (!answer->question.has_link)
        return sentences;
    if (ran_on(answer, "none"))
        say(sentences, "One rank alone uses no network.");
    else if (answer->recording->host_count == 1)
        say(sentences,
            "The job ran on one host. The prediction gives each rank a host of its own.");
    if (model->most_sharing >= least_notable_sharing)
        say(sentences, "Ranks share their host's link. The prediction gives each %s of it.",
            show_share(1 / fmax(model->load, 1)).text);
    if (model_extrapolates(model, answer->question.link))
        say(sentences, "That network is slower than any that the profile followed, so the time "
                       "may well be longer.");
    return sentences;
}
