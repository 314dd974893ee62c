/* Writes a profile as JSON. docs/worth.md describes the format.
 *
 * Jansson is loaded here, privately. Linking it would make every program need it, and its names
 * clash with those of json-c, which programs use. */
#include "core/profile/file.h"

#include "base/clock.h"
#include "base/whole_file.h"
#include "core/engine.h"
#include "core/fabric.h"
#include "core/job.h"
#include "core/profile/format.h"
#include "core/progress.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define JANSSON_LIBRARY "libjansson.so.4"
#define JANSSON_CALLS(X) X(pack) X(string) X(array_append_new) X(dumps) X(delete)

enum {
    MOST_COMMAND_BYTES = 1024,
    SIGNIFICANT_DIGITS = 6,
};

static const char *const call_names[PROFILE_CALLS] = {"send", "receive", "put",
                                                      "get",  "atomic",  "collective"};
static const char *const ending_names[] = {"running", "finished", "aborted"};

static struct {
#define X(name) __typeof__(json_##name) *name;
    JANSSON_CALLS(X)
#undef X
} json;

static struct {
    char *path; /* Absolute, since the program may change its directory. */
    bool may_replace;
    char command[MOST_COMMAND_BYTES];
    uint64_t started_seconds;
} file;

static bool load_jansson(struct error *error)
{
    void *library = dlopen(JANSSON_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    bool is_loaded = library;
#define X(name) is_loaded = is_loaded && (json.name = dlsym(library, "json_" #name));
    JANSSON_CALLS(X)
#undef X
    return is_loaded || error_set(error, "SINEW_PROFILE needs Jansson: %s", dlerror());
}

static void read_command(void)
{
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, file.command, sizeof file.command - 1);
    for (ssize_t i = 0; i < length - 1; i++)
        if (file.command[i] == '\0')
            file.command[i] = ' ';
    if (fd >= 0)
        close(fd);
}

static bool refuse_existing(struct error *error)
{
    return error_set(error, "the profile %.300s exists; SINEW_PROFILE_REPLACE=1 replaces it",
                     file.path);
}

bool profile_file_open(struct error *error)
{
    const char *name = engine.settings.profile;
    char directory[PATH_MAX] = "";
    if ((*name != '/' && !getcwd(directory, sizeof directory)) ||
        asprintf(&file.path, "%s%s%s", directory, *name == '/' ? "" : "/", name) < 0)
        return error_set_errno(error, "cannot find where the profile %.300s goes", name);
    struct stat status;
    if (stat(file.path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, "cannot write the profile %.300s: it is not a regular file",
                         file.path);
    file.may_replace = engine.settings.profile_replace;
    if (!file.may_replace && lstat(file.path, &status) == 0)
        return refuse_existing(error);
    file.started_seconds = clock_wall_ns() / SECOND_NS;
    read_command();
    return load_jansson(error);
}

/* JSON holds only UTF-8. In any other text, each byte outside ASCII becomes a question mark. */
static json_t *describe_text(const char *text)
{
    json_t *string = json.string(text);
    if (string)
        return string;
    char ascii[MOST_COMMAND_BYTES] = "";
    for (size_t i = 0; text[i] && i < sizeof ascii - 1; i++)
        ascii[i] = (char)((unsigned char)text[i] > SCHAR_MAX ? '?' : text[i]);
    return json.string(ascii);
}

static json_t *describe_calls(const struct call_tallies *calls)
{
    json_t *list = json.pack("[]");
    for (int call = 0; call < PROFILE_CALLS; call++) {
        for (int size = 0; size < PROFILE_SIZE_CLASSES; size++) {
            struct tally tally = calls->by_size[call][size];
            if (tally.count > 0)
                json.array_append_new(
                    list, json.pack("[sIII]", call_names[call], ((json_int_t)1 << size) / 2,
                                    (json_int_t)tally.count, (json_int_t)tally.bytes));
        }
    }
    return list;
}

static void add_peer(json_t *list, int64_t rank, struct tally tally)
{
    if (tally.count > 0)
        json.array_append_new(list, json.pack("[III]", (json_int_t)rank, (json_int_t)tally.count,
                                              (json_int_t)tally.bytes));
}

static json_t *describe_rank(int rank, const struct rank_record *record)
{
    json_t *peers = json.pack("[]");
    for (int i = 0; i < PROFILE_LISTED_PEERS; i++)
        add_peer(peers, record->peers[i].rank, record->peers[i].tally);
    add_peer(peers, -1, record->other_peers);
    json_t *clocks = json.pack("[]");
    EACH_SHADOW (k)
        json.array_append_new(clocks, json.pack("I", (json_int_t)record->clocks.ns[k]));
    return json.pack("{si so sI sI so so so}", "host", job.host_of[rank], "host_name",
                     describe_text(job_host_name(rank)), "elapsed_ns",
                     (json_int_t)record->elapsed_ns, "computing_ns",
                     (json_int_t)record->computing_ns, "shadow_ns", clocks, "calls",
                     describe_calls(&record->calls), "peers", peers);
}

static json_t *describe_network(struct profile_link link)
{
    const char *kind = fabric.is_up           ? "libfabric"
                       : progress.has_network ? "udp"
                       : engine.size > 1      ? "shared memory"
                                              : "none";
    return json.pack("{ss sf sf}", "kind", kind, "latency_seconds", link.latency_ns / SECOND_NS,
                     "bytes_per_second", SECOND_NS / link.byte_ns);
}

static json_t *describe(const struct profile_links *links, struct profile_outcome outcome,
                        const struct rank_record *records)
{
    json_t *factors = json.pack("[]");
    for (int i = 0; i < PROFILE_FACTORS; i++)
        json.array_append_new(factors, json.pack("f", profile_factors[i]));
    json_t *ranks = json.pack("[]");
    for (int rank = 0; rank < engine.size; rank++)
        json.array_append_new(ranks, describe_rank(rank, &records[rank]));
    json_t *abort = outcome.ending != PROFILE_ABORTED ? NULL
                                                      : json.pack("{si si}", "rank", outcome.rank,
                                                                  "signal", outcome.signal_number);
    return json.pack("{ss si ss so sI ss so* so so so}", "format", PROFILE_FORMAT, "version",
                     PROFILE_VERSION, "sinew", SINEW_VERSION, "command",
                     describe_text(file.command), "started", (json_int_t)file.started_seconds,
                     "state", ending_names[outcome.ending], "abort", abort, "network",
                     describe_network(links->remote), "factors", factors, "ranks", ranks);
}

static bool write_text(const char *text, struct error *error)
{
    if (!whole_file_write(file.path, file.may_replace, text))
        return errno == EEXIST
                   ? refuse_existing(error)
                   : error_set_errno(error, "cannot write the profile %.300s", file.path);
    file.may_replace = true;
    return true;
}

bool profile_file_write(const struct profile_links *links, struct profile_outcome outcome,
                        const struct rank_record *records, struct error *error)
{
    json_t *document = describe(links, outcome, records);
    char *text = json.dumps(document, JSON_COMPACT | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    json.delete(document);
    bool is_written = text ? write_text(text, error)
                           : error_set(error, "out of memory for the profile %.300s", file.path);
    free(text);
    return is_written;
}
