/* A user's reflex touches only the packets of that user's own sockets. */
#include "reflex/guards.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char own_address[] = "10.77.0.1";

/* host1 routes it through host0, which does not have it. */
static const char routed_address[] = "10.77.9.9";

struct packet {
    struct wire_header header;
    uint64_t word;
};

static const struct packet poll_packet = {.header = {.key = JOB_KEY,
                                                     .source = 1,
                                                     .length = WIRE_HEADER_BYTES,
                                                     .control = PACKET_POLL | CONTROL_ASKS}};

static void send_to(int sender, const char *host, uint16_t port, const struct packet *packet)
{
    struct sockaddr_in to = {AF_INET, htons(port), {inet_addr(host)}, {0}};
    assert_int_equal(
        sendto(sender, packet, packet->header.length, 0, (struct sockaddr *)&to, sizeof to),
        packet->header.length);
}

static struct packet receive(int socket, struct sockaddr_in *from)
{
    struct packet packet = {0};
    assert_int_equal(poll(&(struct pollfd){socket, POLLIN, 0}, 1, PATIENCE_SECONDS * 1000), 1);
    assert_true(recvfrom(socket, &packet, sizeof packet, 0, (struct sockaddr *)from,
                         &(socklen_t){sizeof *from}) >= WIRE_HEADER_BYTES);
    return packet;
}

static struct packet expect_answer(int sender, uint16_t port, const struct packet *packet)
{
    struct sockaddr_in from = {0};
    send_to(sender, own_address, port, packet);
    struct packet answer = receive(sender, &from);
    assert_int_equal(from.sin_addr.s_addr, inet_addr(own_address));
    assert_int_equal(ntohs(from.sin_port), port);
    return answer;
}

static void expect_delivery(int sender, const char *host, int receiver)
{
    send_to(sender, host, port_of(receiver), &poll_packet);
    struct packet arrived = receive(receiver, &(struct sockaddr_in){0});
    assert_memory_equal(&arrived, &poll_packet, sizeof arrived);
}

static uint16_t start(struct trial *trial)
{
    trial_plan(trial);
    trial->plan.shape.interfaces[trial->plan.shape.interface_count++] = if_nametoindex("lo");
    assert_true(trial_load(trial));
    assert_true(reflex_join(&trial->reflex, &trial->plan.shape, 0, &trial->error));
    return port_of(trial->member.sockets[URGENT_FLOW]);
}

static void stop(struct trial *trial, int sender)
{
    munmap(trial->reflex.rank, sizeof *trial->reflex.rank);
    munmap(trial->reflex.intakes,
           sizeof trial->peers / sizeof *trial->peers * sizeof(struct intake));
    trial_end(trial);
    close(sender);
}

static void a_port_that_another_user_has_taken_is_left_alone(void **state)
{
    (void)state;
    struct trial trial;
    uint16_t port = start(&trial);
    int sender = open_udp_on_peer();
    expect_answer(sender, port, &poll_packet);

    close(trial.member.sockets[URGENT_FLOW]);
    become(other_user);
    int successor = trial.member.sockets[URGENT_FLOW] = open_udp(port);
    become(user);
    expect_delivery(sender, own_address, successor);
    assert_int_equal(reflex_read_counters(&trial.reflex).reflex_answers, 1);
    assert_int_equal(reflex_read_counters(&trial.reflex).reflex_passed_up, 0);
    stop(&trial, sender);
}

static void a_packet_for_another_host_is_left_alone(void **state)
{
    (void)state;
    struct trial trial;
    uint16_t port = start(&trial);
    int sender = open_udp_on_peer();
    expect_answer(sender, port, &poll_packet);
    send_to(sender, routed_address, port, &poll_packet);
    expect_answer(sender, port, &poll_packet);
    assert_int_equal(reflex_read_counters(&trial.reflex).reflex_answers, 2);
    stop(&trial, sender);
}

/* A mark that followed from the key would be the user's to choose. */
static void packets_that_others_have_marked_are_left_alone(void **state)
{
    (void)state;
    struct trial trial;
    start(&trial);
    become(0);
    int sender = open_udp(0);
    int receiver = open_udp(0);
    const uint32_t marks[] = {JOB_KEY >> 32, JOB_KEY >> 32 | 1, 1};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        assert_int_equal(setsockopt(sender, SOL_SOCKET, SO_MARK, &marks[i], sizeof *marks), 0);
        expect_delivery(sender, "127.0.0.1", receiver);
    }
    become(user);
    close(receiver);
    stop(&trial, sender);
}

/* The rank claims to have all the memory that there are addresses for, and has none. */
static void hostile_maps_yield_no_memory_and_no_other_source(void **state)
{
    (void)state;
    struct trial trial;
    uint16_t port = start(&trial);
    int sender = open_udp_on_peer();
    memset(trial.reflex.rank, 0xff, sizeof *trial.reflex.rank);
    trial.reflex.rank->waiter_sleeps = 0;
    for (uint32_t sequence = 0; sequence < 20; sequence++) {
        uint64_t address =
            address_make(sequence % SYMMETRIC_REGIONS, UINT64_C(1) << (24 + sequence));
        struct packet get = {{JOB_KEY, sequence, .source = 1, .length = sizeof get},
                             operation_word(OPERATION_GET, sizeof get.word, address)};
        struct packet reply = expect_answer(sender, port, &get);
        assert_int_equal(header_type(&reply.header), PACKET_REPLY);
        assert_int_equal(reply.word, 0);
    }
    stop(&trial, sender);
}

int run_packet_tests(void)
{
    const struct CMUnitTest packets[] = {
        cmocka_unit_test_setup(a_port_that_another_user_has_taken_is_left_alone, start_afresh),
        cmocka_unit_test_setup(a_packet_for_another_host_is_left_alone, start_afresh),
        cmocka_unit_test_setup(packets_that_others_have_marked_are_left_alone, start_afresh),
        cmocka_unit_test_setup(hostile_maps_yield_no_memory_and_no_other_source, start_afresh),
    };
    return cmocka_run_group_tests(packets, NULL, NULL);
}
