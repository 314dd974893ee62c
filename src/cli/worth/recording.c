/* Reads a profile of any version so far. Unknown members pass. */
#include "cli/worth/recording.h"

#include "base/clock.h"
#include "core/profile/format.h"

#include <stdlib.h>
#include <string.h>

/* No count, time or rate of a real run is larger, and sums of these stay finite. */
static const double most_amount = 1e20;
static const double least_link_amount = 1e-12;

static bool is_amount(double value)
{
    return value >= 0 && value <= most_amount;
}

bool link_is_possible(struct link link)
{
    return MIN(link.latency_seconds, link.bytes_per_second) >= least_link_amount &&
           MAX(link.latency_seconds, link.bytes_per_second) <= most_amount;
}

static bool read_factors(struct recording *recording, json_t *factors, struct error *error)
{
    recording->factor_count = json_array_size(factors);
    bool is_sound = recording->factor_count <= MOST_FACTORS, has_one = false;
    for (size_t i = 0; is_sound && i < recording->factor_count; i++) {
        double factor = recording->factors[i] = json_number_value(json_array_get(factors, i));
        is_sound =
            i == 0 ? factor == 0
                   : factor > recording->factors[i - 1] + least_link_amount && is_amount(factor);
        has_one |= factor == 1;
    }
    return (is_sound && has_one) || error_set(error, "its factors do not rise from 0 through 1");
}

static bool read_shadows(struct recording *recording, json_t *shadows, struct error *error)
{
    size_t side = recording->factor_count;
    if (json_array_size(shadows) != side * side)
        return error_set(error, "a rank does not have %zu shadow clocks", side * side);
    for (size_t i = 0; i < side * side; i++) {
        json_t *shadow = json_array_get(shadows, i);
        if (!json_is_number(shadow) || !is_amount(json_number_value(shadow)))
            return error_set(error, "a shadow clock does not hold a time");
        double *latest = &recording->shadow_seconds[i / side][i % side];
        *latest = MAX(*latest, json_number_value(shadow) / SECOND_NS);
    }
    return true;
}

static struct recorded_calls *find_calls(struct recording *recording, const char *name)
{
    for (size_t i = 0; i < MOST_CALL_KINDS; i++) {
        if (i == recording->call_kinds)
            recording->calls[recording->call_kinds++].name = name;
        if (strcmp(recording->calls[i].name, name) == 0)
            return &recording->calls[i];
    }
    return NULL;
}

static bool read_calls(struct recording *recording, json_t *rows, struct error *error)
{
    size_t index;
    json_t *row;
    json_array_foreach (rows, index, row) {
        const char *name;
        json_int_t from_bytes;
        double count, bytes;
        if (!document_unpack(row, "a row of calls", error, "[sIFF]", &name, &from_bytes, &count,
                             &bytes))
            return false;
        struct recorded_calls *calls = find_calls(recording, name);
        if (!calls || from_bytes < 0 || !is_amount(count) || !is_amount(bytes))
            return error_set(error, "a row of calls is out of range");
        int size_class = from_bytes ? SIZE_CLASSES - __builtin_clzll((uint64_t)from_bytes) : 0;
        calls->by_size[size_class].count += count;
        calls->by_size[size_class].bytes += bytes;
    }
    return true;
}

static bool read_peers(struct recording *recording, int rank, json_t *rows, struct error *error)
{
    size_t index;
    json_t *row;
    json_array_foreach (rows, index, row) {
        struct recorded_pair pair = {.from = rank};
        if (!document_unpack(row, "a peer", error, "[iFF]", &pair.to, &pair.count, &pair.bytes))
            return false;
        if (pair.to < -1 || pair.to >= recording->rank_count || !is_amount(pair.count) ||
            !is_amount(pair.bytes))
            return error_set(error, "a peer of rank %d is out of range", rank);
        recording->pairs[recording->pair_count++] = pair;
    }
    return true;
}

static bool read_rank(struct recording *recording, int index, json_t *object, struct error *error)
{
    struct recorded_rank *rank = &recording->ranks[index];
    double elapsed_ns, computing_ns;
    json_t *shadows, *calls, *peers;
    if (!document_unpack(object, "a rank", error, "{si ss sF sF so so so}", "host", &rank->host,
                         "host_name", &rank->host_name, "elapsed_ns", &elapsed_ns, "computing_ns",
                         &computing_ns, "shadow_ns", &shadows, "calls", &calls, "peers", &peers))
        return false;
    if (rank->host < 0 || rank->host >= recording->rank_count || !is_amount(elapsed_ns) ||
        !is_amount(computing_ns))
        return error_set(error, "the host or a time of rank %d is out of range", index);
    if (!json_is_array(calls) || !json_is_array(peers))
        return error_set(error, "the calls or peers of rank %d are not a list", index);
    rank->elapsed_seconds = elapsed_ns / SECOND_NS;
    rank->computing_seconds = computing_ns / SECOND_NS;
    recording->elapsed_seconds = MAX(recording->elapsed_seconds, rank->elapsed_seconds);
    recording->host_count = MAX(recording->host_count, rank->host + 1);
    return read_shadows(recording, shadows, error) && read_calls(recording, calls, error) &&
           read_peers(recording, index, peers, error);
}

static int compare_pairs(const void *left, const void *right)
{
    const struct recorded_pair *a = left, *b = right;
    if (a->bytes != b->bytes)
        return a->bytes < b->bytes ? 1 : -1;
    return a->from != b->from ? a->from - b->from : a->to - b->to;
}

static bool read_ranks(struct recording *recording, json_t *ranks, struct error *error)
{
    if (json_array_size(ranks) == 0)
        return error_set(error, "it has no ranks");
    size_t index, pairs = 1;
    json_t *rank;
    json_array_foreach (ranks, index, rank)
        pairs += json_array_size(json_object_get(rank, "peers"));
    recording->rank_count = (int)json_array_size(ranks);
    recording->ranks = allocate(json_array_size(ranks), sizeof *recording->ranks);
    recording->pairs = allocate(pairs, sizeof *recording->pairs);
    json_array_foreach (ranks, index, rank)
        if (!read_rank(recording, (int)index, rank, error))
            return false;
    qsort(recording->pairs, recording->pair_count, sizeof *recording->pairs, compare_pairs);
    return true;
}

static bool read_document(struct recording *recording, struct error *error)
{
    json_t *factors, *ranks;
    struct link *link = &recording->link;
    if (!document_unpack(
            recording->document, "its heading", error, "{ss ss s?{si si} s{ss sF sF} so so}",
            "command", &recording->command, "state", &recording->state, "abort", "rank",
            &recording->aborting_rank, "signal", &recording->abort_signal, "network", "kind",
            &recording->network_kind, "latency_seconds", &link->latency_seconds, "bytes_per_second",
            &link->bytes_per_second, "factors", &factors, "ranks", &ranks))
        return false;
    if (!link_is_possible(*link))
        return error_set(error, "its network's latency or bandwidth is out of range");
    return read_factors(recording, factors, error) && read_ranks(recording, ranks, error);
}

bool recording_load(struct recording *recording, const char *path, struct error *error)
{
    *recording = (struct recording){
        .document = document_load(path, PROFILE_FORMAT, PROFILE_VERSION, error),
        .aborting_rank = -1,
    };
    if (!recording->document)
        return false;
    struct error cause;
    if (!read_document(recording, &cause))
        return error_set(error, "%.200s is damaged: %.250s", path, cause.text);
    return recording->elapsed_seconds * SECOND_NS >= 1 ||
           error_set(error, "%.200s holds no time yet: its job has just begun, or was killed then",
                     path);
}

void recording_destroy(struct recording *recording)
{
    json_decref(recording->document);
    free(recording->ranks);
    free(recording->pairs);
}
