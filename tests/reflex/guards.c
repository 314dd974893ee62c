/* Runs the tests of the helper's guards.
 *
 *   guards HELPER USER      the other user is the next */
#include "reflex/guards.h"

#include "base/passing.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

const char *helper;
uid_t user, other_user;

/* Root stays as the saved user, which a program that is run does not inherit. */
void become(uid_t who)
{
    assert_int_equal(setresuid(0, 0, 0), 0);
    assert_int_equal(setresuid(who, who, 0), 0);
}

int open_udp(uint16_t port)
{
    int udp = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    assert_int_equal(bind(udp, (struct sockaddr *)&address, sizeof address), 0);
    return udp;
}

uint16_t port_of(int socket)
{
    struct sockaddr_in address = {0};
    socklen_t length = sizeof address;
    assert_int_equal(getsockname(socket, (struct sockaddr *)&address, &length), 0);
    return ntohs(address.sin_port);
}

static void enter_host(const char *path)
{
    int host = open(path, O_RDONLY | O_CLOEXEC);
    assert_int_equal(setns(host, CLONE_NEWNET), 0);
    close(host);
}

int open_udp_on_peer(void)
{
    uid_t present = getuid();
    become(0);
    enter_host("/run/netns/host1");
    int udp = open_udp(0);
    enter_host("/run/netns/host0");
    become(present);
    return udp;
}

static bool show_member(void *owner, struct reflex_member *member, struct error *error)
{
    (void)error;
    *member = ((struct trial *)owner)->member;
    return true;
}

void trial_plan(struct trial *trial)
{
    struct reflex_shape shape = {JOB_KEY, 2, 1, REFLEX_GLOBALS_CHUNKS, 1, {if_nametoindex("eth0")},
                                 true};
    *trial = (struct trial){.plan = {shape, trial->peers, show_member, trial}};
    for (unsigned flow = 0; flow < FLOWS; flow++)
        trial->member.sockets[flow] = open_udp(0);
}

bool trial_load(struct trial *trial)
{
    return client_load(helper, &trial->reflex, &trial->plan, &trial->error);
}

void trial_end(struct trial *trial)
{
    reflex_leave(&trial->reflex, helper);
    passing_close(trial->reflex.descriptors, &trial->reflex.descriptor_count);
    passing_close(trial->member.sockets, &(int){FLOWS});
}

void await_usage(const char *text)
{
    struct error usage;
    for (time_t end = time(NULL) + PATIENCE_SECONDS; time(NULL) < end; usleep(10000)) {
        client_sweep(helper); /* Without tcx, a dropped program leaves a filter that counts. */
        assert_int_equal(client_probe(helper, &usage), HELPER_GRANTS);
        if (strstr(usage.text, text))
            return;
    }
    fail_msg("\"%s\" never came to hold \"%s\"", usage.text, text);
}

int start_afresh(void **state)
{
    (void)state;
    become(user);
    await_usage("has 0 of 2 programs and 0 of 24 MiB");
    return 0;
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    helper = arguments[1];
    user = (uid_t)strtoul(arguments[2], NULL, 10);
    other_user = user + 1;
    int failures = run_request_tests() + run_packet_tests() + run_limit_tests();
    /* The search for leaks traces this process. */
    return setresuid(0, 0, 0) != 0 || prctl(PR_SET_DUMPABLE, 1, 0, 0, 0) != 0 || failures != 0;
}
