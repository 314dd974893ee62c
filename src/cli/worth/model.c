/* Reads a run time off the grid of shadow clocks, and squares it with the time that was measured.
 */
#include "cli/worth/model.h"

#include <math.h>
#include <stdlib.h>

enum {
    BISECTIONS = 30
};

/* A cause that takes less of the run does not bound it, unless computing takes less still. */
static const double least_binding_share = 0.2;

/* How far the range allows for a link's figures to be off. */
static const double link_error = 0.1;

/* The range lets unexplained time follow the network, up to this many times what is explained. */
static const double most_hidden_share = 1;

static double on_line(const double *x, const double *y, size_t first, double at)
{
    return y[first] + (y[first + 1] - y[first]) * (at - x[first]) / (x[first + 1] - x[first]);
}

/* A run takes as long as its longest path, and each path's length is linear in the factor. So the
 * curve is convex: it lies below the chord of this interval, and above those of its neighbours. */
static struct estimate interpolate(const double *x, const double *y, size_t count, double at)
{
    size_t last = count - 1;
    if (at >= x[last]) {
        double rise = fmax(on_line(x, y, last - 1, at) - y[last], 0);
        return (struct estimate){y[last] + rise, y[last] + rise, y[last] + 2 * rise};
    }
    size_t first = 0;
    while (at >= x[first + 1])
        first++;
    double high = on_line(x, y, first, at), low = y[first];
    if (first > 0)
        low = fmax(low, on_line(x, y, first - 1, at));
    if (first + 1 < last)
        low = fmax(low, on_line(x, y, first + 1, at));
    low = fmin(low, high);
    return (struct estimate){low, (low + high) / 2, high};
}

static struct estimate read_shadow(const struct recording *recording, double latency_factor,
                                   double byte_factor)
{
    const double *factors = recording->factors;
    size_t count = recording->factor_count;
    double low[MOST_FACTORS] = {0}, likely[MOST_FACTORS] = {0}, high[MOST_FACTORS] = {0};
    for (size_t row = 0; row < count; row++) {
        struct estimate time =
            interpolate(factors, recording->shadow_seconds[row], count, byte_factor);
        low[row] = time.low;
        likely[row] = time.likely;
        high[row] = time.high;
    }
    return (struct estimate){interpolate(factors, low, count, latency_factor).low,
                             interpolate(factors, likely, count, latency_factor).likely,
                             interpolate(factors, high, count, latency_factor).high};
}

/* What a network adds to the run, by the shadow clocks. */
static double added_by(const struct recording *recording, double latency_factor, double byte_factor)
{
    return fmax(read_shadow(recording, latency_factor, byte_factor).likely -
                    recording->shadow_seconds[0][0],
                0);
}

/* The shadow clocks give each rank a link of its own. A host's link carries at most this many
 * times the bytes of the busiest rank's. */
static double find_most_sharing(const struct recording *recording)
{
    double *of_rank = allocate((size_t)recording->rank_count, sizeof *of_rank);
    double *of_host = allocate((size_t)recording->host_count, sizeof *of_host);
    double rank_bytes = 0, host_bytes = 0;
    for (size_t i = 0; i < recording->pair_count && recording->host_count > 1; i++) {
        struct recorded_pair pair = recording->pairs[i];
        int host = recording->ranks[pair.from].host;
        if (pair.to >= 0 && recording->ranks[pair.to].host == host)
            continue;
        rank_bytes = fmax(rank_bytes, of_rank[pair.from] += pair.bytes);
        host_bytes = fmax(host_bytes, of_host[host] += pair.bytes);
    }
    free(of_rank);
    free(of_host);
    return rank_bytes > 0 ? host_bytes / rank_bytes : 1;
}

/* The sharing with which the shadow clocks come nearest to the real one. */
static double find_sharing(const struct recording *recording, double most)
{
    double least = 1;
    for (int step = 0; step < BISECTIONS; step++) {
        double middle = (least + most) / 2;
        bool is_short = read_shadow(recording, 1, middle).likely < recording->elapsed_seconds;
        *(is_short ? &least : &most) = middle;
    }
    return least;
}

static void divide_by_cause(struct model *model)
{
    const struct recording *recording = model->recording;
    double *by_cause = model->by_cause;
    for (int rank = 0; rank < recording->rank_count; rank++)
        by_cause[CAUSE_COMPUTING] +=
            fmin(recording->ranks[rank].computing_seconds, model->floor) / recording->rank_count;
    by_cause[CAUSE_IMBALANCE] = fmax(model->floor - by_cause[CAUSE_COMPUTING], 0);

    /* Where the two hide behind each other, each gets half of that. */
    double both = added_by(recording, 1, model->sharing);
    double latency =
        (added_by(recording, 1, 0) + both - added_by(recording, 0, model->sharing)) / 2;
    double transfer = fmin(both, recording->elapsed_seconds - model->floor);
    by_cause[CAUSE_LATENCY] = both > 0 ? transfer * CLAMP(latency / both, 0, 1) : 0;
    by_cause[CAUSE_BANDWIDTH] = transfer - by_cause[CAUSE_LATENCY];
    by_cause[CAUSE_OTHER] = recording->elapsed_seconds - model->floor - transfer;
}

static enum cause find_bound(const struct model *model)
{
    const double *by_cause = model->by_cause;
    enum cause worst = CAUSE_LATENCY;
    for (enum cause cause = CAUSE_BANDWIDTH; cause <= CAUSE_IMBALANCE; cause++)
        if (by_cause[cause] > by_cause[worst])
            worst = cause;
    bool binds = by_cause[worst] >= least_binding_share * model->recording->elapsed_seconds ||
                 by_cause[worst] > by_cause[CAUSE_COMPUTING];
    return binds ? worst : CAUSE_COMPUTING;
}

struct model model_fit(const struct recording *recording)
{
    /* However little a program computes, no speed-up is infinite. */
    const double least_floor_share = 1e-6;
    double elapsed = recording->elapsed_seconds;
    struct model model = {
        .recording = recording,
        .most_sharing = find_most_sharing(recording),
        .floor = CLAMP(recording->shadow_seconds[0][0], elapsed * least_floor_share, elapsed),
    };
    model.sharing = find_sharing(recording, model.most_sharing);
    divide_by_cause(&model);
    model.bound_by = find_bound(&model);
    return model;
}

/* The shadow clocks say that the network's part goes from `before` to `after`, but really the run
 * spent `measured` above its floor. Either the difference stays, or it follows the network. The
 * likely answer is the one that promises less: unexplained time is never a gain. */
static struct estimate reconcile(double measured, double before, double after)
{
    double staying = fmax(measured + after - before, 0);
    double scale = before > 0 ? fmin(measured / before, 1 + most_hidden_share) : 1;
    double following = fmax(measured + (after - before) * scale, 0);
    return (struct estimate){fmin(staying, following),
                             measured < before ? fmax(staying, following) : staying,
                             fmax(staying, following)};
}

static struct estimate predict_with_sharing(const struct model *model, struct link link,
                                            double sharing)
{
    const struct recording *recording = model->recording;
    double measured = recording->elapsed_seconds - model->floor;
    double floor = recording->shadow_seconds[0][0];
    struct estimate before = read_shadow(recording, 1, sharing);
    struct estimate after =
        read_shadow(recording, link.latency_seconds / recording->link.latency_seconds,
                    sharing * recording->link.bytes_per_second / link.bytes_per_second);
    return (struct estimate){
        reconcile(measured, fmax(before.low - floor, 0), fmax(after.low - floor, 0)).low,
        reconcile(measured, fmax(before.likely - floor, 0), fmax(after.likely - floor, 0)).likely,
        reconcile(measured, fmax(before.high - floor, 0), fmax(after.high - floor, 0)).high};
}

static void widen(struct estimate *range, struct estimate other)
{
    range->low = fmin(range->low, fmin(other.low, other.likely));
    range->high = fmax(range->high, fmax(other.high, other.likely));
}

/* A figure that is not changed has no error, for the same one enters both runs. */
static struct link misjudge(struct link link, struct link recorded, double slowness)
{
    if (link.latency_seconds != recorded.latency_seconds)
        link.latency_seconds *= slowness;
    if (link.bytes_per_second != recorded.bytes_per_second)
        link.bytes_per_second /= slowness;
    return link;
}

struct estimate model_predict(const struct model *model, struct link link)
{
    double likely = predict_with_sharing(model, link, model->sharing).likely;
    struct estimate added = {likely, likely, likely};
    const double sharings[] = {1, model->sharing, model->most_sharing};
    const double slownesses[] = {1 / (1 + link_error), 1 + link_error};
    for (size_t i = 0; i < COUNT_OF(sharings); i++)
        for (size_t j = 0; j < COUNT_OF(slownesses); j++)
            widen(&added,
                  predict_with_sharing(model, misjudge(link, model->recording->link, slownesses[j]),
                                       sharings[i]));
    return (struct estimate){model->floor + added.low, model->floor + added.likely,
                             model->floor + added.high};
}

bool model_extrapolates(const struct model *model, struct link link)
{
    const struct recording *recording = model->recording;
    return fmax(link.latency_seconds / recording->link.latency_seconds,
                model->sharing * recording->link.bytes_per_second / link.bytes_per_second) >
           recording->factors[recording->factor_count - 1];
}

double model_with_nodes(const struct model *model, double factor)
{
    return model->recording->elapsed_seconds - model->floor + model->floor / factor;
}
