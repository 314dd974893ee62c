/* Checks a stored result, so that what reads it afterwards need not. Unknown members pass. */
#include "cli/bench/result.h"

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

static bool check_result(json_t *result, struct error *error)
{
    json_t *libraries = json_object_get(result, "libraries"), *library;
    if (json_array_size(libraries) == 0)
        return error_set(error, "it has no libraries");
    size_t index;
    json_array_foreach (libraries, index, library) {
        struct measured_network network;
        if (!result_network(library, &network, error))
            return false;
    }
    return true;
}

json_t *result_load(const char *path, struct error *error)
{
    json_t *result = document_load(path, RESULT_FORMAT, RESULT_VERSION, error);
    struct error cause;
    if (result && !check_result(result, &cause)) {
        error_set(error, "%.200s is damaged: %.250s", path, cause.text);
        json_decref(result);
        return NULL;
    }
    return result;
}

bool result_load_network(const char *path, struct measured_network *network, struct error *error)
{
    json_t *result = result_load(path, error);
    bool is_read = result && result_network(json_array_get(json_object_get(result, "libraries"), 0),
                                            network, error);
    json_decref(result);
    return is_read;
}
