/* Checks a stored result, so that what reads it afterwards need not. Unknown members pass. */
#include "cli/bench/result.h"

#include "cli/bench/figures.h"

#include <unistd.h>

bool result_network(json_t *library, struct measured_network *network, struct error *error)
{
    json_t *lines;
    if (!document_unpack(library, "a library", error, "{sF sF s{so}}", "latency_seconds",
                         &network->latency_seconds, "bytes_per_second", &network->bytes_per_second,
                         "fit", "lines", &lines))
        return false;
    if (network->latency_seconds <= 0 || network->bytes_per_second <= 0)
        return error_set(error, "a latency or a bandwidth is not positive");
    if (json_array_size(lines) != FIT_LINES)
        return error_set(error, "a fit does not have %d lines", FIT_LINES);
    for (size_t i = 0; i < FIT_LINES; i++) {
        struct fit_line *line = &network->fit.lines[i];
        if (!document_unpack(json_array_get(lines, i), "a fitted line", error, "{sF sF sF}",
                             "from_bytes", &line->from_bytes, "seconds", &line->seconds,
                             "seconds_per_byte", &line->seconds_per_byte))
            return false;
        bool is_in_order = i == 0 ? line->from_bytes == 0 : line->from_bytes > line[-1].from_bytes;
        if (!is_in_order || line->seconds_per_byte < 0 ||
            line->seconds + line->seconds_per_byte * line->from_bytes <= 0)
            return error_set(error, "a fitted line is out of order, falls or is not positive");
    }
    return true;
}

/* Each element of an array, which may be absent, must be an object with the members of `shape`:
 * pairs of a name and a type in the notation of json_unpack. */
static bool check_rows(json_t *parent, const char *key, const char *const *shape,
                       struct error *error)
{
    json_t *rows = json_object_get(parent, key), *row;
    if (rows && !json_is_array(rows))
        return error_set(error, "\"%s\" is not a list", key);
    size_t index;
    json_array_foreach (rows, index, row) {
        for (const char *const *member = shape; *member; member += 2) {
            json_t *value = json_object_get(row, member[0]);
            if (!value || json_unpack_ex(value, NULL, JSON_VALIDATE_ONLY, member[1]) != 0)
                return error_set(error, "entry %zu of \"%s\" lacks a proper \"%s\"", index + 1, key,
                                 member[0]);
        }
    }
    return true;
}

#define SHAPE(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A peer that could not run has no curve. */
static bool check_library(json_t *library, bool is_first, struct error *error)
{
    struct measured_network network;
    json_t *curve = json_object_get(library, "curve");
    if (!curve && !is_first)
        return true;
    if (!result_network(library, &network, error))
        return false;
    if (json_array_size(curve) == 0)
        return error_set(error, "a library has no curve");
    for (const struct figure *figure = figures; figure->key; figure++) {
        json_t *value = json_object_get(library, figure->key);
        if (value && !json_is_number(value))
            return error_set(error, "\"%s\" is not a number", figure->key);
    }
    return document_unpack(json_object_get(library, "fit"), "a fit", error, "{s{sF sF} s{sF sF}}",
                           "error", "median", &(double){0}, "worst", &(double){0}, "held_out_error",
                           "median", &(double){0}, "worst", &(double){0}) &&
           check_rows(library, "curve",
                      SHAPE("bytes", "F", "held_out", "b", "samples", "F", "p10", "F", "median",
                            "F", "p90", "F", "p99", "F"),
                      error);
}

static bool check_lists(json_t *library, struct error *error)
{
    return check_rows(library, "collectives",
                      SHAPE("bytes", "F", "broadcast", "F", "allreduce", "F", "alltoall", "F"),
                      error) &&
           check_rows(library, "exports",
                      SHAPE("standard", "s", "part", "s", "functions", "i", "exported", "i",
                            "missing", "[]"),
                      error) &&
           check_rows(library, "failures", SHAPE("measurement", "s", "cause", "s"), error);
}

static bool check_surroundings(json_t *measured, struct error *error)
{
    json_t *hosts = json_object_get(measured, "hosts"), *host;
    if (json_array_size(hosts) == 0 ||
        json_unpack_ex(measured, NULL, JSON_VALIDATE_ONLY, "{ss si s[] s[]}", "when", "ranks",
                       "command", "settings") != 0)
        return error_set(error, "it does not say where and how it was measured");
    size_t index;
    json_array_foreach (hosts, index, host)
        if (!check_rows(host, "interfaces", SHAPE("name", "s", "address", "s"), error))
            return false;
    return check_rows(measured, "hosts", SHAPE("name", "s", "cpus", "[]", "interfaces", "[]"),
                      error);
}

static bool is_host(json_t *number, size_t hosts)
{
    return json_is_integer(number) && (size_t)json_integer_value(number) < hosts;
}

static bool names_only_hosts(json_t *pairs, size_t hosts)
{
    size_t index;
    json_t *each;
    json_array_foreach (json_object_get(pairs, "slow_hosts"), index, each)
        if (!is_host(each, hosts))
            return false;
    json_array_foreach (json_object_get(pairs, "links"), index, each)
        if (!is_host(json_object_get(each, "from"), hosts) ||
            !is_host(json_object_get(each, "to"), hosts))
            return false;
    return true;
}

static bool check_pairs(json_t *pairs, size_t hosts, struct error *error)
{
    if (json_unpack_ex(pairs, NULL, JSON_VALIDATE_ONLY, "{sF sF s[] s[]}", "latency_seconds",
                       "bytes_per_second", "slow_hosts", "links") != 0 ||
        json_array_size(json_object_get(pairs, "links")) != hosts * (hosts - 1))
        return error_set(error, "its map of pairs is incomplete");
    if (!names_only_hosts(pairs, hosts))
        return error_set(error, "its map of pairs names a host that it does not have");
    return check_rows(
        pairs, "links",
        SHAPE("from", "i", "to", "i", "latency_seconds", "F", "bytes_per_second", "F", "slow", "b"),
        error);
}

static bool check_network(json_t *result, struct error *error)
{
    json_t *first = json_array_get(json_object_get(result, "libraries"), 0);
    return first ? result_network(first, &(struct measured_network){0}, error)
                 : error_set(error, "it has no libraries");
}

static bool check_all(json_t *result, struct error *error)
{
    json_t *library, *measured = json_object_get(result, "measured");
    json_t *pairs = json_object_get(result, "pairs");
    if (!check_network(result, error))
        return false;
    size_t index;
    json_array_foreach (json_object_get(result, "libraries"), index, library)
        if (!check_library(library, index == 0, error) || !check_lists(library, error))
            return false;
    return check_rows(result, "libraries", SHAPE("name", "s", "settings", "[]"), error) &&
           check_surroundings(measured, error) &&
           (!pairs ||
            check_pairs(pairs, json_array_size(json_object_get(measured, "hosts")), error));
}

static json_t *load(const char *path, bool (*check)(json_t *result, struct error *error),
                    struct error *error)
{
    json_t *result = document_load(path, RESULT_FORMAT, RESULT_VERSION, error);
    struct error cause;
    if (result && !check(result, &cause)) {
        error_set(error, "%.200s is damaged: %.250s", path, cause.text);
        json_decref(result);
        return NULL;
    }
    return result;
}

const char *result_locate(const char *name, char inside[PATH_MAX])
{
    snprintf(inside, PATH_MAX, "%s/result.json", name);
    return *name && access(inside, F_OK) == 0 ? inside : name;
}

json_t *result_load(const char *path, struct error *error)
{
    return load(path, check_all, error);
}

bool result_load_network(const char *path, struct measured_network *network, struct error *error)
{
    json_t *result = load(path, check_network, error);
    bool is_read = result && result_network(json_array_get(json_object_get(result, "libraries"), 0),
                                            network, error);
    json_decref(result);
    return is_read;
}
