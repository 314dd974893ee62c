/* Starts the helper, and sends it requests. */
#include "reflex/client.h"

#include "base/passing.h"
#include "base/streams.h"
#include "reflex/access.h"
#include "reflex/version.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define ASK_TO_ENABLE "an administrator's `" REFLEX_ENABLE_COMMAND "` cures that"

struct call {
    pid_t process;
    int link;
    enum helper_verdict verdict;

    /* Of the last answer. */
    int descriptor_count;
    int descriptors[PASSING_MAX_DESCRIPTORS];
};

/* Returns false with errno set, to ENOEXEC if the helper is of another version. */
static bool is_this_version(const char *helper, struct error *error)
{
    struct helper_image image;
    char version[STAMP_VERSION_BYTES] = "unknown";
    if (helper_image_open(&image, helper)) {
        memcpy(version, image.stamp->version, sizeof version - 1);
        helper_image_close(&image);
    } else if (errno != ENOEXEC) {
        return false;
    }
    if (strcmp(version, REFLEX_VERSION) == 0)
        return true;
    error_set(error,
              "the helper %.200s is of another version (%s, and this is " REFLEX_VERSION
              "), which is not supported; " ASK_TO_ENABLE,
              helper, version);
    errno = ENOEXEC;
    return false;
}

bool client_finds_other_version(const char *helper, struct error *how)
{
    return !is_this_version(helper, how) && errno == ENOEXEC;
}

/* Returns 0 or an error number. */
static int spawn(struct call *call, const char *helper)
{
    int ends[2];
    streams_reserve_closed();
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int cause = posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    if (cause == 0)
        cause = posix_spawn(&call->process, helper, &actions, NULL,
                            (char *[]){(char *)helper, NULL}, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    call->link = ends[0];
    if (cause != 0)
        close(ends[0]);
    return cause;
}

static bool begin(struct call *call, const char *helper, struct error *error)
{
    *call = (struct call){.verdict = HELPER_REFUSES};
    /* A set-user-ID program must not run what its environment names. */
    if (getauxval(AT_SECURE))
        helper = REFLEX_HELPER_ENABLED;
    bool is_current = is_this_version(helper, error);
    int cause = is_current ? spawn(call, helper) : errno;
    if (cause == 0)
        return true;
    if (!is_current && (cause == ENOENT || cause == ENOEXEC))
        call->verdict = HELPER_NOT_ENABLED;
    if (cause == ENOENT)
        return error_set(error,
                         "loading the reflex is not permitted to this user, and there is no helper "
                         "%.200s; " ASK_TO_ENABLE,
                         helper);
    if (is_current || cause != ENOEXEC)
        error_set(error,
                  "loading the reflex is not permitted to this user, who cannot run %.200s: %s",
                  helper, strerror(cause));
    return false;
}

/* The program may have reaped the helper itself, or may ignore SIGCHLD. */
static void end(struct call *call)
{
    passing_close(call->descriptors, &call->descriptor_count);
    /* Unlike closing, this also holds for a copy that another thread has forked meanwhile. */
    shutdown(call->link, SHUT_RDWR);
    close(call->link);
    TEMP_FAILURE_RETRY(waitpid(call->process, NULL, 0));
}

static bool ask(struct call *call, const struct helper_request *request, const int *sockets,
                struct error *detail)
{
    struct helper_answer answer;
    call->verdict = HELPER_REFUSES;
    if (!passing_send(call->link, request, request_bytes(request), sockets, sockets ? FLOWS : 0))
        return error_set_errno(detail, "cannot send to the reflex's helper");
    ssize_t length = passing_receive(call->link, &answer, sizeof answer, call->descriptors,
                                     &call->descriptor_count);
    if (length < 0)
        return error_set_errno(detail, "cannot hear from the reflex's helper");
    if (length != sizeof answer)
        return error_set(detail, "the reflex's helper ended without an answer");
    call->verdict = answer.verdict;
    error_set(detail, "%.*s", (int)sizeof answer.detail.text - 1, answer.detail.text);
    return call->verdict == HELPER_GRANTS;
}

static int take_descriptors(struct call *call, int *descriptors, int most)
{
    int count = call->descriptor_count;
    if (count > most)
        return 0;
    memcpy(descriptors, call->descriptors, (size_t)count * sizeof *descriptors);
    call->descriptor_count = 0;
    return count;
}

/* A call of one request. */
static enum helper_verdict ask_once(const char *helper, enum helper_request_kind kind, int *chunks,
                                    int *count, struct error *detail)
{
    struct call call;
    struct helper_request request;
    int wanted = *count;
    *count = 0;
    if (!begin(&call, helper, detail))
        return call.verdict;
    request_begin(&request, kind, (uint32_t)wanted);
    if (ask(&call, &request, NULL, detail) && wanted > 0)
        *count = take_descriptors(&call, chunks, wanted);
    end(&call);
    return call.verdict;
}

enum helper_verdict client_probe(const char *helper, struct error *detail)
{
    return ask_once(helper, HELPER_PROBE, NULL, &(int){0}, detail);
}

int client_create_chunks(const char *helper, int *chunks, int count)
{
    struct error ignored;
    ask_once(helper, HELPER_CHUNKS, chunks, &count, &ignored);
    return count;
}

void client_sweep(const char *helper)
{
    struct error ignored;
    ask_once(helper, HELPER_SWEEP, NULL, &(int){0}, &ignored);
}

static bool send_plan(struct call *call, const struct reflex_plan *plan, struct error *error)
{
    struct helper_request request;
    request_begin(&request, HELPER_LOAD, 0);
    request.shape = plan->shape;
    bool granted = ask(call, &request, NULL, error);
    for (uint32_t sent = 0; granted && sent < plan->shape.peer_count; sent += request.number) {
        request_begin(&request, HELPER_PEERS,
                      MIN(plan->shape.peer_count - sent, (uint32_t)HELPER_MAX_PEERS));
        memcpy(request.peers, plan->peers + sent, request.number * sizeof *plan->peers);
        granted = ask(call, &request, NULL, error);
    }
    for (uint32_t index = 0; granted && index < plan->shape.rank_count; index++) {
        struct reflex_member member;
        if (!plan->next_member(plan->owner, &member, error))
            return false;
        request_begin(&request, HELPER_MEMBER, member.rank);
        granted = ask(call, &request, member.sockets, error);
    }
    return granted;
}

bool client_load(const char *helper, struct reflex *reflex, const struct reflex_plan *plan,
                 struct error *error)
{
    struct call call;
    if (!begin(&call, helper, error))
        return false;
    bool loaded = send_plan(&call, plan, error);
    if (loaded)
        reflex->descriptor_count =
            take_descriptors(&call, reflex->descriptors, REFLEX_MAX_DESCRIPTORS);
    end(&call);
    return loaded;
}
