/* The helper refuses what is not its caller's, and whatever is malformed. */
#include "base/passing.h"
#include "reflex/guards.h"
#include "reflex/helper/capabilities.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <net/if.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MUTATED_CALLS = 150,
    LOAD_STEPS = 3,
};

struct conversation {
    pid_t process;
    int link;
    struct helper_answer answer;
};

static void expect_text(const struct error *error, const char *text)
{
    if (!strstr(error->text, text))
        fail_msg("\"%s\" lacks \"%s\"", error->text, text);
}

static void expect_refusal(struct trial *trial, const char *cause)
{
    assert_false(trial_load(trial));
    expect_text(&trial->error, cause);
    assert_int_equal(trial->reflex.descriptor_count, 0);
    trial_end(trial);
}

static void expect_socket_refused(int descriptor, const char *cause)
{
    struct trial trial;
    trial_plan(&trial);
    assert_true(descriptor >= 0);
    close(trial.member.sockets[FLOWS - 1]);
    trial.member.sockets[FLOWS - 1] = descriptor;
    expect_refusal(&trial, cause);
}

static void sockets_must_be_the_callers_own(void **state)
{
    become(other_user);
    int others = open_udp(0);
    become(user);
    expect_socket_refused(others, "belongs to another user");

    start_afresh(state);
    int distant = open_udp_on_peer();
    become(0);
    assert_int_equal(fchown(distant, user, (gid_t)-1), 0);
    become(user);
    expect_socket_refused(distant, "another network namespace");
}

static void sockets_must_be_bound_udp_and_distinct(void **state)
{
    expect_socket_refused(socket(AF_INET, SOCK_STREAM, 0), "not a UDP socket");
    start_afresh(state);
    expect_socket_refused(open("/dev/null", O_RDONLY), "not a UDP socket");
    start_afresh(state);
    expect_socket_refused(socket(AF_INET, SOCK_DGRAM, 0), "has no port");
    start_afresh(state);
    struct trial trial;
    trial_plan(&trial);
    dup2(trial.member.sockets[0], trial.member.sockets[1]);
    expect_refusal(&trial, "twice");
}

static void interfaces_must_be_ethernet_with_an_address(void **state)
{
    const char *const cases[][2] = {{"missing", "there is no interface"},
                                    {"bare", "has no address"},
                                    {"tunnel", "not Ethernet"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct trial trial;
        if (i > 0 && if_nametoindex(cases[i][0]) == 0)
            skip(); /* This kernel makes no tunnels. */
        start_afresh(state);
        trial_plan(&trial);
        trial.plan.shape.interfaces[0] = if_nametoindex(cases[i][0]);
        expect_refusal(&trial, cases[i][1]);
    }
}

static void numbers_must_be_within_their_limits(void **state)
{
    (void)state;
    const struct {
        struct reflex_shape shape;
        const char *cause;
    } cases[] = {
        {{0, 0, 1, 32, 1, {1}, true}, "ranks, not 0"},
        {{0, UINT32_MAX, 1, 32, 1, {1}, true}, "ranks, not 4294967295"},
        {{0, 2, 3, 32, 1, {1}, true}, "ranks on a host"},
        {{0, 2, 1, UINT32_MAX, 1, {1}, true}, "chunks"},
        {{0, 2, 1, 32, REFLEX_MAX_INTERFACES + 1, {1}, true}, "interfaces"},
        {{0, 2, 1, 32, 2, {1, 1}, true}, "named twice"},
        {{0, REFLEX_MAX_PEERS, REFLEX_MAX_RANKS, 32, 1, {1}, true}, "limit of 24 MiB"},
    };
    struct trial trial;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        trial_plan(&trial);
        trial.plan.shape = cases[i].shape;
        expect_refusal(&trial, cases[i].cause);
    }
    trial_plan(&trial);
    trial.member.rank = 2;
    expect_refusal(&trial, "not in the job");
}

/* Whoever had the program could attach it anywhere, and the other maps hold the ports. */
static void only_shared_maps_and_the_attachment_are_given(void **state)
{
    (void)state;
    struct trial trial;
    trial_plan(&trial);
    assert_true(trial_load(&trial));
    assert_true(trial.reflex.descriptor_count > REFLEX_FIRST_LINK);
    for (int i = 0; i < trial.reflex.descriptor_count; i++) {
        int descriptor = trial.reflex.descriptors[i];
        char path[64];
        char kind[64] = "";
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
        assert_true(readlink(path, kind, sizeof kind - 1) > 0);
        assert_null(strstr(kind, "prog"));
        int domain = AF_UNIX;
        getsockopt(descriptor, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain});
        assert_int_equal(domain, AF_UNIX);
        if (i >= REFLEX_FIRST_LINK)
            continue;
        struct bpf_map_info map = {0};
        assert_int_equal(bpf_obj_get_info_by_fd(descriptor, &map, &(uint32_t){sizeof map}), 0);
        assert_int_equal(strtoul(map.name + strlen("sinew_m"), NULL, 16), user);
    }
    trial_end(&trial);
}

static pid_t start_on(int input)
{
    pid_t process;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_addclose(&actions, STDERR_FILENO);
    assert_int_equal(
        posix_spawn(&process, helper, &actions, NULL, (char *[]){"helper", NULL}, NULL), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(input);
    return process;
}

static int status_of(pid_t process)
{
    int status;
    assert_int_equal(waitpid(process, &status, 0), process);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static struct conversation begin(void)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), 0);
    return (struct conversation){.process = start_on(ends[1]), .link = ends[0]};
}

/* Whatever it is sent, the helper answers. */
static bool say(struct conversation *talk, const void *bytes, size_t length, const int *descriptors,
                int count)
{
    int given[PASSING_MAX_DESCRIPTORS];
    assert_true(passing_send(talk->link, bytes, length, descriptors, count));
    assert_int_equal(passing_receive(talk->link, &talk->answer, sizeof talk->answer, given, &count),
                     sizeof talk->answer);
    assert_true(talk->answer.verdict == HELPER_GRANTS || count == 0);
    passing_close(given, &count);
    return talk->answer.verdict == HELPER_GRANTS;
}

static bool say_request(struct conversation *talk, const struct helper_request *request)
{
    return say(talk, request, request_bytes(request), NULL, 0);
}

static void end(struct conversation *talk)
{
    close(talk->link);
    assert_in_range(status_of(talk->process), 0, 1);
}

static void only_a_unix_socket_is_answered(void **state)
{
    (void)state;
    assert_int_equal(status_of(start_on(open("/dev/null", O_RDWR))), 2);
    assert_int_equal(status_of(start_on(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE))), 2);
}

static uint64_t read_capabilities(pid_t process, const char *set)
{
    char text[4096] = "";
    snprintf(text, sizeof text, "/proc/%d/status", process);
    int file = open(text, O_RDONLY);
    assert_true(read(file, text, sizeof text - 1) > 0);
    close(file);
    assert_non_null(strstr(text, set));
    return strtoull(strstr(text, set) + strlen(set), NULL, 16);
}

static ino_t inode_of(pid_t process, int descriptor)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", process, descriptor);
    assert_int_equal(stat(path, &status), 0);
    return status.st_ino;
}

static void a_plan_is_read_with_few_capabilities_and_one_outlet(void **state)
{
    (void)state;
    struct helper_request request;
    request_begin(&request, HELPER_LOAD, 0);
    request.shape = (struct reflex_shape){0, 2, 1, REFLEX_GLOBALS_CHUNKS, 1, {1}, true};
    struct conversation talk = begin();
    assert_true(say_request(&talk, &request));
    become(0);
    assert_int_equal(read_capabilities(talk.process, "CapPrm:"), CAPABILITIES_TO_LOAD);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        assert_int_equal(inode_of(talk.process, stream), inode_of(talk.process, STDIN_FILENO));
    end(&talk);
}

static void expect_first_refused(const void *bytes, size_t length, int count, const char *cause)
{
    struct conversation talk = begin();
    assert_false(say(&talk, bytes, length, (int[]){STDOUT_FILENO}, count));
    expect_text(&talk.answer.detail, cause);
    end(&talk);
}

static void malformed_requests_are_named(void **state)
{
    (void)state;
    static struct helper_request requests[2];
    struct helper_request *request = requests;
    request_begin(request, HELPER_PROBE, 0);
    size_t length = request_bytes(request);
    expect_first_refused(request, length - 1, 0, "too short");
    expect_first_refused(request, length + 1, 0, "malformed");
    expect_first_refused(request, length, 1, "malformed");
    expect_first_refused(request, sizeof requests, 0, "cannot read");
    request->version[0]++;
    expect_first_refused(request, length, 0, "another version");
    request_begin(request, HELPER_CHUNKS, PASSING_MAX_DESCRIPTORS + 1);
    expect_first_refused(request, length, 0, "malformed");
    request_begin(request, HELPER_PEERS, 1);
    expect_first_refused(request, request_bytes(request), 0, "out of order");

    struct conversation talk = begin();
    request_begin(request, HELPER_LOAD, 0);
    request->shape = (struct reflex_shape){0, 2, 1, REFLEX_GLOBALS_CHUNKS, 1, {1}, true};
    assert_true(say_request(&talk, request));
    request_begin(request, HELPER_PEERS, 3);
    assert_false(say_request(&talk, request));
    expect_text(&talk.answer.detail, "too many peers");
    end(&talk);
}

/* Most changes fall on the numbers that follow the version. */
static void mutate(struct helper_request *request, size_t *length, int *count, unsigned *seed)
{
    size_t numbers = offsetof(struct helper_request, kind);
    unsigned choice = (unsigned)rand_r(seed) % 8;
    if (choice == 0)
        *length = (size_t)rand_r(seed) % sizeof *request;
    else if (choice == 1)
        *count = rand_r(seed) % (FLOWS + 1);
    else
        ((uint8_t *)request)[numbers + (size_t)rand_r(seed) % MIN(*length - numbers, 40)] ^=
            (uint8_t)(1 << rand_r(seed) % 8);
}

static void mutated_loads_are_answered_and_leave_nothing(void **state)
{
    struct trial trial;
    trial_plan(&trial);
    struct helper_request script[LOAD_STEPS];
    request_begin(&script[0], HELPER_LOAD, 0);
    script[0].shape = trial.plan.shape;
    request_begin(&script[1], HELPER_PEERS, 2);
    request_begin(&script[2], HELPER_MEMBER, 0);
    unsigned seed = 1;
    for (int call = 0; call < MUTATED_CALLS; call++) {
        /* To reach the last step takes a whole load, so few go on to it. */
        int last = call % 16 == 0 ? 2 : call % 8 == 0;
        struct conversation talk = begin();
        bool is_heard = true;
        for (int step = 0; is_heard && step <= last; step++) {
            struct helper_request request = script[step];
            size_t length = request_bytes(&request);
            int count = request.kind == HELPER_MEMBER ? FLOWS : 0;
            if (step == last)
                mutate(&request, &length, &count, &seed);
            is_heard = say(&talk, &request, length, trial.member.sockets, count);
        }
        end(&talk);
        if (last == 2)
            start_afresh(state);
    }
    trial_end(&trial);
    start_afresh(state);
}

int run_request_tests(void)
{
    const struct CMUnitTest requests[] = {
        cmocka_unit_test_setup(sockets_must_be_the_callers_own, start_afresh),
        cmocka_unit_test_setup(sockets_must_be_bound_udp_and_distinct, start_afresh),
        cmocka_unit_test_setup(interfaces_must_be_ethernet_with_an_address, start_afresh),
        cmocka_unit_test_setup(numbers_must_be_within_their_limits, start_afresh),
        cmocka_unit_test_setup(only_shared_maps_and_the_attachment_are_given, start_afresh),
        cmocka_unit_test_setup(only_a_unix_socket_is_answered, start_afresh),
        cmocka_unit_test_setup(a_plan_is_read_with_few_capabilities_and_one_outlet, start_afresh),
        cmocka_unit_test_setup(malformed_requests_are_named, start_afresh),
        cmocka_unit_test_setup(mutated_loads_are_answered_and_leave_nothing, start_afresh),
    };
    return cmocka_run_group_tests(requests, NULL, NULL);
}
