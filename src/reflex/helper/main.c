/* sinew-reflex, the helper: it loads its built-in program for an ordinary user, and exits. It takes
 * no argument and no setting, and opens no file that its caller names. reflex/request.h has its
 * requests, and docs/security.md what it guards against. */
#include "base/passing.h"
#include "reflex/access.h"
#include "reflex/attach.h"
#include "reflex/explain.h"
#include "reflex/helper/capabilities.h"
#include "reflex/helper/quota.h"
#include "reflex/loader.h"
#include "reflex/version.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

static const volatile struct stamp stamp = {
    STAMP_MARKER, REFLEX_VERSION, {.programs = STAMP_DEFAULT_PROGRAMS}};

struct session {
    struct helper_limits limits;
    struct helper_request request; /* The latest. */
    int received_count;
    int received[PASSING_MAX_DESCRIPTORS];
    int granted_count;
    int granted[PASSING_MAX_DESCRIPTORS];
};

/* What a privileged process writes to a netlink socket, for one, the kernel would obey. */
static bool input_is_unix_socket(void)
{
    int domain;
    int type;
    socklen_t length = sizeof(int);
    return getsockopt(STDIN_FILENO, SOL_SOCKET, SO_DOMAIN, &domain, &length) == 0 &&
           getsockopt(STDIN_FILENO, SOL_SOCKET, SO_TYPE, &type, &length) == 0 &&
           domain == AF_UNIX && type == SOCK_SEQPACKET;
}

static bool receive(struct session *session, struct error *error)
{
    passing_close(session->received, &session->received_count);
    ssize_t length = passing_receive(STDIN_FILENO, &session->request, sizeof session->request,
                                     session->received, &session->received_count);
    if (length < 0)
        return error_set_errno(error, "the helper cannot read the request");
    return request_is_sound(&session->request, (size_t)length, session->received_count, error);
}

/* Accepts the latest request, and reads the next. */
static bool continue_with(struct session *session, enum helper_request_kind kind,
                          struct error *error)
{
    static const struct helper_answer so_far = {.verdict = HELPER_GRANTS};
    if (!passing_send(STDIN_FILENO, &so_far, sizeof so_far, NULL, 0))
        return error_set_errno(error, "the helper cannot answer");
    return receive(session, error) &&
           (session->request.kind == kind ||
            error_set(error, "the request to the helper is out of order"));
}

/* The capability that this takes is then given up, before the rest of a plan is read. */
static bool count(const struct session *session, struct usage *usage, struct error *error)
{
    if (!capabilities_set(CAPABILITIES_OF_HELPER, CAPABILITIES_OF_HELPER))
        return explain(error, "raising the helper's capabilities");
    bool counted = quota_count(usage, session->limits.programs, error);
    if (!capabilities_set(CAPABILITIES_TO_LOAD, CAPABILITIES_TO_LOAD))
        return explain(error, "dropping the helper's capabilities");
    return counted;
}

static bool refuse_memory(const struct session *session, struct error *error)
{
    return error_set(error,
                     "the reflex would pass the limit of %" PRIu64 " MiB that a user may pin here",
                     session->limits.memory_bytes / MIB);
}

static bool probe(const struct session *session, struct error *detail)
{
    struct usage usage = {0};
    if (!loader_check_kernel(detail) || !count(session, &usage, detail))
        return false;
    error_set(detail,
              "this user has %" PRIu64 " of %" PRIu64 " programs and %" PRIu64 " of %" PRIu64
              " MiB",
              usage.programs, session->limits.programs, ROUND_UP(usage.bytes, MIB) / MIB,
              session->limits.memory_bytes / MIB);
    return true;
}

/* Claims last until the helper exits. */
static bool grant_chunks(struct session *session, struct error *error)
{
    uint64_t chunk_bytes = quota_charge(REFLEX_CHUNK_BYTES + REFLEX_SLACK_BYTES);
    uint64_t claimed_bytes = session->request.number * chunk_bytes;
    struct usage usage = {0};
    if (quota_claim(HOLDING_CLAIM, claimed_bytes) < 0)
        return explain(error, "claiming memory for the reflex");
    if (!count(session, &usage, error))
        return false;
    uint64_t limit = session->limits.memory_bytes;
    uint64_t room = limit - MIN(limit, usage.bytes - claimed_bytes);
    int allowed = 0;
    for (uint64_t bytes = chunk_bytes; bytes <= MIN(room, claimed_bytes); bytes += chunk_bytes)
        allowed++;
    if (allowed == 0)
        return refuse_memory(session, error);
    char name[BPF_OBJ_NAME_LEN];
    quota_name(name, HOLDING_MEMORY);
    session->granted_count = loader_create_chunks(session->granted, allowed, name);
    return session->granted_count > 0 || explain(error, "making memory for the reflex");
}

/* Gives the token that stands for the program. */
static bool claim_program(const struct session *session, const struct reflex_shape *shape,
                          int *token, struct error *error)
{
    struct footprint footprint = loader_measure(shape);
    uint64_t shared_bytes = footprint.shared_bytes + REFLEX_FIRST_LINK * quota_charge(1);
    if (shared_bytes + footprint.private_bytes > session->limits.memory_bytes)
        return refuse_memory(session, error);
    struct usage usage = {0};
    if (quota_claim(HOLDING_CLAIM, shared_bytes) < 0 ||
        (*token = quota_claim(HOLDING_PROGRAM, footprint.private_bytes)) < 0)
        return explain(error, "claiming memory for the reflex");
    if (!count(session, &usage, error))
        return false;
    if (usage.programs > session->limits.programs)
        return error_set(error,
                         "the reflex would pass the limit of %" PRIu64
                         " programs that a user may attach here",
                         session->limits.programs);
    if (usage.programs_of_all > STAMP_MOST_PROGRAMS)
        return error_set(error, "this host's users already have the %d programs that they may",
                         STAMP_MOST_PROGRAMS);
    return usage.bytes <= session->limits.memory_bytes || refuse_memory(session, error);
}

static bool receive_peers(struct session *session, struct reflex_peer *peers, uint32_t peer_count,
                          struct error *error)
{
    const struct helper_request *request = &session->request;
    for (uint32_t filled = 0; filled < peer_count; filled += request->number) {
        if (!continue_with(session, HELPER_PEERS, error))
            return false;
        if (request->number > peer_count - filled)
            return error_set(error, "the request to the helper has too many peers");
        memcpy(peers + filled, request->peers, request->number * sizeof *peers);
    }
    return true;
}

static bool receive_member(void *owner, struct reflex_member *member, struct error *error)
{
    struct session *session = owner;
    if (!continue_with(session, HELPER_MEMBER, error))
        return false;
    member->rank = session->request.number;
    memcpy(member->sockets, session->received, sizeof member->sockets);
    return true;
}

/* A filter that a killed job has left still counts, so those go first. */
static bool grant_program(struct session *session, struct error *error)
{
    struct reflex_plan plan = {session->request.shape, NULL, receive_member, session};
    char name[BPF_OBJ_NAME_LEN];
    quota_name(name, HOLDING_MEMORY);
    struct loader_terms terms = {name, .token = -1};
    attach_sweep();
    if (!claim_program(session, &plan.shape, &terms.token, error))
        return false;
    struct reflex_peer *peers = allocate(plan.shape.peer_count, sizeof *peers);
    plan.peers = peers;
    struct reflex reflex = {0};
    bool loaded = receive_peers(session, peers, plan.shape.peer_count, error) &&
                  loader_load(&reflex, &plan, &terms, error);
    free(peers);
    session->granted_count = reflex.descriptor_count;
    memcpy(session->granted, reflex.descriptors, sizeof reflex.descriptors);
    return loaded;
}

static bool grant(struct session *session, struct error *detail)
{
    switch (session->request.kind) {
    case HELPER_PROBE:
        return probe(session, detail);
    case HELPER_CHUNKS:
        return grant_chunks(session, detail);
    case HELPER_SWEEP:
        return attach_sweep() || explain(detail, "removing filters");
    case HELPER_LOAD:
        return grant_program(session, detail);
    default:
        return error_set(detail, "the request to the helper is out of order");
    }
}

static enum helper_verdict serve(struct session *session, struct error *detail)
{
    if (!receive(session, detail))
        return HELPER_REFUSES;
    enum helper_verdict verdict = capabilities_take(detail);
    return verdict == HELPER_GRANTS && !grant(session, detail) ? HELPER_REFUSES : verdict;
}

static struct helper_limits read_limits(void)
{
    struct helper_limits limits = {stamp.limits.memory_bytes, stamp.limits.programs};
    if (limits.memory_bytes == 0)
        limits.memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) /
                              STAMP_DEFAULT_MEMORY_DIVISOR;
    return limits;
}

int main(void)
{
    /* The dynamic linker has ignored the environment, but libbpf would not. */
    clearenv();
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    if (!input_is_unix_socket()) {
        fputs("sinew-reflex " REFLEX_VERSION ": only Sinew's library runs this program; see `sinew "
              "reflex --help`\n",
              stderr);
        _exit(2);
    }
    /* Nor may a fatal error be written to whatever the caller has put there. */
    if (dup2(STDIN_FILENO, STDOUT_FILENO) < 0 || dup2(STDIN_FILENO, STDERR_FILENO) < 0)
        _exit(EXIT_FAILURE);
    static struct session session;
    static struct helper_answer answer;
    session.limits = read_limits();
    answer.verdict = serve(&session, &answer.detail);
    capabilities_set(0, 0);
    bool answered =
        passing_send(STDIN_FILENO, &answer, sizeof answer, session.granted, session.granted_count);
    _exit(answered && answer.verdict == HELPER_GRANTS ? EXIT_SUCCESS : EXIT_FAILURE);
}
