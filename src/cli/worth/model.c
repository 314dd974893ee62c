/* Reads a run time off the grid of shadow clocks, and squares it with the time that was measured.
 */
#include "cli/worth/model.h"

#include <math.h>
#include <stdlib.h>

enum {
    BISECTIONS = 30
};

/* A cause that takes less of the explained time does not bound it, unless computing takes less
 * still. */
static const double least_binding_share = 0.2;

/* How far the range allows for a link's figures to be off. */
static const double link_error = 0.1;

/* A link may be this much slower under a program's traffic than under the probe's, as when both
 * directions are busy; or faster, as when a shaper lets bursts through. */
static const double most_congestion = 2;
static const double least_load = 0.5;

/* The range lets unexplained time follow the network, up to this many times what is explained. */
static const double most_hidden_share = 1;

/* Unexplained time up to this share of the rest is the machine's noise. */
static const double noise_share = 0.02;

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

/* A factor between two bounds. It slows bytes that have `load` already, and perhaps the latency. */
struct unknown {
    double least;
    double most;
    double load;
    bool slows_latency;
};

/* The factor with which the shadow clocks come nearest to this time. */
static double solve(const struct recording *recording, struct unknown factor, double seconds)
{
    for (int step = 0; step < BISECTIONS; step++) {
        double middle = (factor.least + factor.most) / 2;
        struct estimate time =
            read_shadow(recording, factor.slows_latency ? middle : 1, factor.load * middle);
        *(time.likely < seconds ? &factor.least : &factor.most) = middle;
    }
    return factor.least;
}

/* Sharing slows only bytes. Of what is left after that, they get no more than their part. */
static double find_load(const struct model *model)
{
    const struct recording *recording = model->recording;
    double elapsed = recording->elapsed_seconds, noise = noise_share * model->floor;
    if (recording->host_count > 1 && read_shadow(recording, 1, 1).likely > elapsed + noise)
        return solve(recording, (struct unknown){least_load, 1, 1, false}, elapsed + noise);
    double sharing =
        solve(recording, (struct unknown){1, model->most_sharing, 1, false}, elapsed - noise);
    return sharing *
           solve(recording, (struct unknown){1, most_congestion, sharing, true}, elapsed - noise);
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
    double both = added_by(recording, 1, model->load);
    double latency = (added_by(recording, 1, 0) + both - added_by(recording, 0, model->load)) / 2;
    double transfer = fmin(both, recording->elapsed_seconds - model->floor);
    by_cause[CAUSE_LATENCY] = both > 0 ? transfer * CLAMP(latency / both, 0, 1) : 0;
    by_cause[CAUSE_BANDWIDTH] = transfer - by_cause[CAUSE_LATENCY];
    by_cause[CAUSE_OTHER] = fmax(recording->elapsed_seconds - model->floor - transfer, 0);
}

static enum cause find_bound(const struct model *model)
{
    const double *by_cause = model->by_cause;
    enum cause worst = CAUSE_LATENCY;
    for (enum cause cause = CAUSE_BANDWIDTH; cause <= CAUSE_IMBALANCE; cause++)
        if (by_cause[cause] > by_cause[worst])
            worst = cause;
    double explained = model->recording->elapsed_seconds - by_cause[CAUSE_OTHER];
    bool binds = by_cause[worst] >= least_binding_share * explained ||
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
    model.load = find_load(&model);
    divide_by_cause(&model);
    model.bound_by = find_bound(&model);
    return model;
}

/* The time above the floor, if the shadow clocks say that the network's part goes from `before` to
 * `after`. What they got wrong of the real run either stays, or follows the network. */
static struct estimate reconcile(const struct model *model, double before, double after)
{
    double above = model->recording->elapsed_seconds - model->floor;
    double scale = before > 0 ? fmin(above / before, 1 + most_hidden_share) : 1;
    double staying = fmax(above + after - before, 0);
    double following = fmax(above + (after - before) * scale, 0);
    struct estimate time = {fmin(staying, following), staying, fmax(staying, following)};

    /* Time that they miss is never a gain, and nor is time that they overstate. On one host they
     * overstate loads and stores, which says nothing of any network. */
    if (scale < 1 && after < before)
        time.likely = following;
    else if (scale < 1 && model->recording->host_count > 1)
        time.likely = (staying + following) / 2;
    return time;
}

static struct estimate predict_with_load(const struct model *model, struct link link, double load)
{
    const struct recording *recording = model->recording;
    double floor = recording->shadow_seconds[0][0];
    struct estimate before = read_shadow(recording, 1, load);
    struct estimate after =
        read_shadow(recording, link.latency_seconds / recording->link.latency_seconds,
                    load * recording->link.bytes_per_second / link.bytes_per_second);
    return (struct estimate){
        reconcile(model, fmax(before.low - floor, 0), fmax(after.low - floor, 0)).low,
        reconcile(model, fmax(before.likely - floor, 0), fmax(after.likely - floor, 0)).likely,
        reconcile(model, fmax(before.high - floor, 0), fmax(after.high - floor, 0)).high};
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
    double likely = predict_with_load(model, link, model->load).likely;
    struct estimate added = {likely, likely, likely};
    const double loads[] = {1, model->load, model->most_sharing};
    const double slownesses[] = {1 / (1 + link_error), 1 + link_error};
    for (size_t i = 0; i < COUNT_OF(loads); i++)
        for (size_t j = 0; j < COUNT_OF(slownesses); j++)
            widen(&added,
                  predict_with_load(model, misjudge(link, model->recording->link, slownesses[j]),
                                    loads[i]));
    return (struct estimate){model->floor + added.low, model->floor + added.likely,
                             model->floor + added.high};
}

bool model_extrapolates(const struct model *model, struct link link)
{
    const struct recording *recording = model->recording;
    return fmax(link.latency_seconds / recording->link.latency_seconds,
                model->load * recording->link.bytes_per_second / link.bytes_per_second) >
           recording->factors[recording->factor_count - 1];
}

double model_with_nodes(const struct model *model, double factor)
{
    return model->recording->elapsed_seconds - model->floor + model->floor / factor;
}
