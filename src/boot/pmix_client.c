/* The PMIx client. It loads libpmix only under a launcher that offers PMIx, and uses only calls and
 * structures that every release since 3.0 has. Of the header's macros, many call the library. */
#include "boot/launcher_parts.h"

#include <dlfcn.h>
#include <limits.h>
#include <pmix.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define LIBRARY_NAME "libpmix.so.2"

#define LIBRARY_CALLS(X)                                                                           \
    X(Init)                                                                                        \
    X(Finalize)                                                                                    \
    X(Abort)                                                                                       \
    X(Put)                                                                                         \
    X(Commit)                                                                                      \
    X(Fence)                                                                                       \
    X(Get)                                                                                         \
    X(Publish)                                                                                     \
    X(Unpublish)                                                                                   \
    X(Lookup)                                                                                      \
    X(Spawn)                                                                                       \
    X(Register_event_handler)                                                                      \
    X(Error_string)

/* Releases 3 and 4 have different codes for this. */
enum {
    LOST_SERVER_SINCE_4 = -61,
    LOST_SERVER_BEFORE_4 = -101,
};

/* libpmix has one connection for the whole process. */
static struct {
#define X(name) __typeof__(PMIx_##name) *(name);
    LIBRARY_CALLS(X)
#undef X
    pmix_proc_t self;
    unsigned run; /* How many programs this rank's script has run before this one. */
    int lifeline; /* The other end of the launcher's `fd`. */
} pmix;

static bool check(pmix_status_t status, const char *action, struct error *error)
{
    switch (status) {
    case PMIX_SUCCESS:
        return true;
    case PMIX_ERR_NOT_SUPPORTED:
        return error_set(error, "this launcher cannot %s through PMIx", action);
    case PMIX_ERR_UNREACH:
    case LOST_SERVER_SINCE_4:
    case LOST_SERVER_BEFORE_4:
        return error_set(error, "cannot %s: the launcher's PMIx server is out of reach", action);
    default:
        return error_set(error, "cannot %s: PMIx reports %s", action, pmix.Error_string(status));
    }
}

static pmix_info_t info_of(const char *key, pmix_value_t value)
{
    pmix_info_t info = {.value = value};
    snprintf(info.key, sizeof info.key, "%s", key);
    return info;
}

static pmix_info_t flag_info(const char *key)
{
    return info_of(key, (pmix_value_t){.type = PMIX_BOOL, .data.flag = true});
}

static pmix_info_t text_info(const char *key, const char *text)
{
    return info_of(key, (pmix_value_t){.type = PMIX_STRING, .data.string = (char *)text});
}

static pmix_proc_t process_of(pmix_rank_t rank)
{
    pmix_proc_t process = pmix.self;
    process.rank = rank;
    return process;
}

/* Of what the launcher has told this process unasked; or -1. */
static int get_number(pmix_rank_t rank, const char *key)
{
    pmix_proc_t process = process_of(rank);
    pmix_info_t only_here = flag_info(PMIX_OPTIONAL);
    pmix_value_t *value = NULL;
    int number = -1;
    if (pmix.Get(&process, key, &only_here, 1, &value) == PMIX_SUCCESS &&
        value->type == PMIX_UINT32 && value->data.uint32 <= INT_MAX)
        number = (int)value->data.uint32;
    free(value);
    return number;
}

static int number(struct launcher *launcher, enum launcher_number which)
{
    (void)launcher;
    return which == NUMBER_OF_PROGRAM ? get_number(pmix.self.rank, PMIX_APPNUM)
                                      : get_number(PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE);
}

static bool fence(const pmix_info_t *info, struct error *error)
{
    pmix_proc_t all = process_of(PMIX_RANK_WILDCARD);
    return check(pmix.Fence(&all, 1, info, info != NULL), "meet the other ranks", error);
}

static bool barrier(struct launcher *launcher, struct error *error)
{
    (void)launcher;
    return fence(NULL, error);
}

static const char *exchange_key(unsigned exchange, pmix_key_t key)
{
    snprintf(key, sizeof(pmix_key_t), "sinew-%u-%u", pmix.run, exchange);
    return key;
}

static void free_value(pmix_value_t *value)
{
    if (value->type == PMIX_BYTE_OBJECT)
        free(value->data.bo.bytes);
    free(value);
}

/* A server keeps what earlier programs have put, and might give it out in place of this one's. */
static void count_earlier_runs(void)
{
    pmix_key_t key;
    pmix_info_t at_once = flag_info(PMIX_IMMEDIATE);
    for (pmix_value_t *value;
         pmix.Get(&pmix.self, exchange_key(0, key), &at_once, 1, &value) == PMIX_SUCCESS;
         pmix.run++)
        free_value(value);
}

static bool contribute(struct launcher *launcher, const void *bytes, size_t length,
                       struct error *error)
{
    pmix_key_t key;
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)bytes, length}};
    pmix_info_t collect = flag_info(PMIX_COLLECT_DATA);
    const char *action = "tell the other ranks about this one";
    return check(pmix.Put(PMIX_GLOBAL, exchange_key(launcher->exchanges, key), &value), action,
                 error) &&
           check(pmix.Commit(), action, error) && fence(&collect, error);
}

static bool fetch(struct launcher *launcher, int rank, void *bytes, size_t *length,
                  struct error *error)
{
    pmix_key_t key;
    pmix_proc_t process = process_of((pmix_rank_t)rank);
    pmix_value_t *value = NULL;
    pmix_status_t status =
        pmix.Get(&process, exchange_key(launcher->exchanges, key), NULL, 0, &value);
    if (status == PMIX_ERR_NOT_FOUND)
        return error_set(error, "rank %d is not a Sinew program", rank);
    if (!check(status, "learn about the other ranks", error))
        return false;
    bool fits = value->type == PMIX_BYTE_OBJECT && value->data.bo.size <= CONTRIBUTION_BYTES;
    *length = fits ? value->data.bo.size : 0;
    if (*length > 0)
        memcpy(bytes, value->data.bo.bytes, *length);
    free_value(value);
    return fits || error_set(error, "the launcher garbled what rank %d sent", rank);
}

static void finalize(struct launcher *launcher)
{
    (void)launcher;
    pmix.Finalize(NULL, 0);
}

static void abort_job(struct launcher *launcher, int status)
{
    (void)launcher;
    pmix.Abort(status, "Sinew ends the job", NULL, 0);
}

struct usher {
    char index[16];
    char *arguments[5];
    pmix_info_t hints[2];
};

static pmix_app_t describe_part(const struct spawn_request *request, int index, struct usher *usher)
{
    const struct spawn_part *part = &request->parts[index];
    *usher = (struct usher){
        .arguments = {(char *)request->tool, "usher", (char *)request->port, usher->index}};
    snprintf(usher->index, sizeof usher->index, "%d", index);
    /* The usher enters the program's directory itself; every host has this one. */
    pmix_app_t app = {
        .cmd = usher->arguments[0], .argv = usher->arguments, .cwd = "/", .maxprocs = part->size};
    if (*part->hosts)
        usher->hints[app.ninfo++] = text_info(PMIX_HOST, part->hosts);
    if (*part->hostfile)
        usher->hints[app.ninfo++] = text_info(PMIX_HOSTFILE, part->hostfile);
    app.info = app.ninfo > 0 ? usher->hints : NULL;
    return app;
}

/* As under other launchers, the new ranks may outnumber the free slots, and are not bound. */
static bool spawn(struct launcher *launcher, const struct spawn_request *request,
                  struct error *error)
{
    (void)launcher;
    size_t count = (size_t)request->count;
    struct usher *ushers = allocate(count, sizeof *ushers);
    pmix_app_t *apps = allocate(count, sizeof *apps);
    for (int i = 0; i < request->count; i++)
        apps[i] = describe_part(request, i, &ushers[i]);
    pmix_info_t hints[] = {text_info(PMIX_MAPBY, "slot:oversubscribe"),
                           text_info(PMIX_BINDTO, "none")};
    pmix_nspace_t name;
    pmix_status_t status = pmix.Spawn(hints, COUNT_OF(hints), apps, count, name);
    free(apps);
    free(ushers);
    return check(status, "spawn a job", error);
}

/* The prefix keeps a name apart from PMIx's own keys, which it would take for directives. */
static bool name_key(pmix_key_t key, const char *name, struct error *error)
{
    return snprintf(key, sizeof(pmix_key_t), "sinew.%s", name) < (int)sizeof(pmix_key_t) ||
           error_set(error, "it is too long for the launcher");
}

static bool publish(struct launcher *launcher, const char *name, const char *value,
                    struct error *error)
{
    (void)launcher;
    pmix_info_t infos[] = {
        text_info("", value),
        info_of(PMIX_PERSISTENCE,
                (pmix_value_t){.type = PMIX_PERSIST, .data.persist = PMIX_PERSIST_SESSION})};
    return name_key(infos->key, name, error) &&
           check(pmix.Publish(infos, COUNT_OF(infos)), "publish names", error);
}

static bool look_up(struct launcher *launcher, const char *name, char *value, size_t value_bytes,
                    struct error *error)
{
    (void)launcher;
    pmix_pdata_t found = {0};
    if (!name_key(found.key, name, error))
        return false;
    pmix_status_t status = pmix.Lookup(&found, 1, NULL, 0);
    if (status == PMIX_ERR_NOT_FOUND || (status == PMIX_SUCCESS && found.value.type != PMIX_STRING))
        return error_set(error, "it is not published");
    if (!check(status, "look up names", error))
        return false;
    const char *text = found.value.data.string;
    bool fits = (size_t)snprintf(value, value_bytes, "%s", text ? text : "") < value_bytes;
    free(found.value.data.string);
    return fits || error_set(error, "the launcher has garbled it");
}

/* A server reports success even when it keeps a name for being another process's. */
static bool unpublish(struct launcher *launcher, const char *name, struct error *error)
{
    pmix_key_t key;
    char value[PMI_VALUE_BYTES];
    struct error ignored;
    return name_key(key, name, error) &&
           check(pmix.Unpublish((char *[]){key, NULL}, NULL, 0), "unpublish names", error) &&
           (!look_up(launcher, name, value, sizeof value, &ignored) ||
            error_set(error, "this launcher lets only the process that published it do that"));
}

static const struct launcher_client client = {
    .contribute = contribute,
    .fetch = fetch,
    .barrier = barrier,
    .finalize = finalize,
    .abort = abort_job,
    .number = number,
    .spawn = spawn,
    .publish = publish,
    .unpublish = unpublish,
    .look_up = look_up,
};

static bool refuse_library(struct error *error)
{
    return error_set(error,
                     "the launcher offers only PMIx, whose library cannot be loaded (%.200s); "
                     "install libpmix2, or put the launcher's libraries on LD_LIBRARY_PATH",
                     dlerror());
}

/* Some builds' plugins expect the library's symbols to be global. */
static bool load_library(struct error *error)
{
    void *library = dlopen(LIBRARY_NAME, RTLD_LAZY | RTLD_GLOBAL);
    if (!library)
        return refuse_library(error);
#define X(name) {"PMIx_" #name, &pmix.name},
    const struct {
        const char *name;
        void *place;
    } calls[] = {LIBRARY_CALLS(X)};
#undef X
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        void *address = dlsym(library, calls[i].name);
        if (!address)
            return refuse_library(error);
        memcpy(calls[i].place, &address, sizeof address);
    }
    return true;
}

/* libpmix starts a thread, and the program's signals must go to the program's threads. */
static bool connect_to_server(struct error *error)
{
    sigset_t all;
    sigset_t earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    pmix_status_t status = pmix.Init(&pmix.self, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    return check(status, "join the job", error);
}

/* In libpmix's thread. */
static void lose_server(size_t handler, pmix_status_t status, const pmix_proc_t *source,
                        pmix_info_t info[], size_t info_count, pmix_info_t results[],
                        size_t result_count, pmix_event_notification_cbfunc_fn_t go_on,
                        void *argument)
{
    (void)handler, (void)status, (void)source, (void)info, (void)info_count;
    (void)results, (void)result_count;
    shutdown(pmix.lifeline, SHUT_RDWR);
    if (go_on)
        go_on(PMIX_SUCCESS, NULL, 0, NULL, NULL, argument);
}

static void note_registration(pmix_status_t status, size_t handler, void *unused)
{
    (void)handler, (void)unused;
    if (status != PMIX_SUCCESS)
        notice("this rank will not notice if the launcher dies: PMIx reports %s",
               pmix.Error_string(status));
}

static bool watch_server(struct launcher *launcher, struct error *error)
{
    static pmix_status_t codes[] = {LOST_SERVER_SINCE_4, LOST_SERVER_BEFORE_4};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set_errno(error, "cannot make a socket");
    launcher->client = &client;
    launcher->fd = ends[0];
    pmix.lifeline = ends[1];
    pmix.Register_event_handler(codes, COUNT_OF(codes), NULL, 0, lose_server, note_registration,
                                NULL);
    return true;
}

bool pmix_open(struct launcher *launcher, struct error *error)
{
    if (!load_library(error) || !connect_to_server(error))
        return false;
    int size = get_number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE);
    if (size < 0)
        return error_set(error, "the launcher no longer knows the job; it may let each rank run "
                                "only one parallel program");
    if (size < 1 || size > LAUNCHER_MAX_RANKS || pmix.self.rank >= (pmix_rank_t)size)
        return error_set(error, "the launcher makes this rank %u of %d; a job has 1 to %d ranks",
                         pmix.self.rank, size, LAUNCHER_MAX_RANKS);
    launcher->rank = (int)pmix.self.rank;
    launcher->size = size;
    count_earlier_runs();
    return watch_server(launcher, error);
}
