/* The choice of routes, between hosts that are described by hand. */
#include "unit.h"

#include "boot/network.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An address with the index of its interface. From index 100 on, interfaces are tunnels. */
struct entry {
    size_t interface;
    const char *address;
    size_t bits;
};

enum {
    FAST = 50, /* The interface of 100 Gb/s; the others have 1. */
    NARROW = 51,
};

#define HOST(...) ((const struct entry[NETWORK_MAX_ADDRESSES + 1]){__VA_ARGS__})

static struct error error;

static struct network_host make_host(uint64_t number, const struct entry *entries)
{
    struct network_host host = {.identity.network_namespace = number};
    snprintf(host.name, sizeof host.name, "node%d", (int)number);
    for (; entries->address; entries++) {
        struct network_address *address = &host.addresses[host.address_count++];
        bool is_ipv4 = strchr(entries->address, '.');
        char text[64];
        snprintf(text, sizeof text, "%s%s", is_ipv4 ? "::ffff:" : "", entries->address);
        assert_int_equal(inet_pton(AF_INET6, text, &address->address), 1);
        address->interface_index = (uint32_t)entries->interface;
        address->prefix_bits = (uint8_t)(entries->bits + (is_ipv4 ? 96 : 0));
        address->is_tunnel = entries->interface >= 100;
        address->speed = (uint16_t)(entries->interface == FAST ? 1000 : 10);
        address->mtu = entries->interface == NARROW ? 500 : 1500;
    }
    return host;
}

/* Also checks that the far end makes the same choice, and that no interface serves twice. */
static int choose(const struct network_host *one, const struct network_host *other,
                  struct network_route *routes)
{
    struct network_route back[NETWORK_MAX_ROUTES];
    int count = network_choose_routes(other, one, back, &error);
    assert_int_equal(network_choose_routes(one, other, routes, &error), count);
    for (int i = 0; i < count; i++) {
        assert_memory_equal(&routes[i].local, &back[i].remote, sizeof routes[i].local);
        assert_memory_equal(&routes[i].remote, &back[i].local, sizeof routes[i].local);
        for (int j = 0; j < i; j++) {
            assert_int_not_equal(routes[i].local.interface_index, routes[j].local.interface_index);
            assert_int_not_equal(back[i].local.interface_index, back[j].local.interface_index);
        }
    }
    return count;
}

static void expect(const struct entry *one, const struct entry *other, const char *expected)
{
    struct network_host hosts[] = {make_host(1, one), make_host(2, other)};
    struct network_route routes[NETWORK_MAX_ROUTES];
    char text[512] = "";
    for (int i = 0, count = choose(&hosts[0], &hosts[1], routes); i < count; i++) {
        char local[INET6_ADDRSTRLEN];
        char remote[INET6_ADDRSTRLEN];
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%s>%s", i ? " " : "",
                 network_address_text(&routes[i].local.address, local),
                 network_address_text(&routes[i].remote.address, remote));
    }
    assert_string_equal(text, expected);
}

static void each_common_subnet_gives_a_route(void **state)
{
    (void)state;
    expect(HOST({1, "10.9.0.1", 24}, {2, "10.1.0.1", 23}, {3, "10.2.0.1", 24}),
           HOST({1, "10.2.0.2", 24}, {2, "10.1.1.2", 23}, {3, "10.9.1.2", 24}),
           "10.1.0.1>10.1.1.2 10.2.0.1>10.2.0.2");
}

static void ipv4_is_preferred_unless_only_ipv6_is_direct(void **state)
{
    (void)state;
    expect(HOST({1, "fd00::1", 64}, {1, "10.0.0.1", 24}),
           HOST({1, "fd00::2", 64}, {1, "10.0.0.2", 24}), "10.0.0.1>10.0.0.2");
    expect(HOST({1, "10.0.0.1", 24}, {1, "fd00::1", 64}),
           HOST({1, "10.0.1.2", 24}, {1, "fd00::2", 64}), "fd00::1>fd00::2");
}

static void ethernet_comes_before_a_tunnel(void **state)
{
    (void)state;
    expect(HOST({100, "10.8.0.1", 24}, {1, "10.0.0.1", 24}),
           HOST({100, "10.8.0.2", 24}, {1, "10.0.0.2", 24}), "10.0.0.1>10.0.0.2");
    expect(HOST({100, "10.8.0.1", 24}, {1, "10.0.0.1", 24}),
           HOST({100, "10.8.0.2", 24}, {1, "10.0.1.2", 24}), "10.0.0.1>10.0.1.2");
}

static void a_tunnel_comes_before_the_internet(void **state)
{
    (void)state;
    expect(HOST({1, "192.0.2.1", 24}, {100, "100.64.0.1", 32}),
           HOST({1, "198.51.100.2", 24}, {100, "100.64.0.2", 32}), "100.64.0.1>100.64.0.2");
}

static void a_slow_or_narrow_link_is_left_out(void **state)
{
    (void)state;
    expect(HOST({1, "10.0.0.1", 24}, {FAST, "10.1.0.1", 24}),
           HOST({1, "10.0.0.2", 24}, {FAST, "10.1.0.2", 24}), "10.1.0.1>10.1.0.2");
    expect(HOST({NARROW, "10.0.0.1", 24}, {2, "10.1.0.1", 24}),
           HOST({1, "10.0.0.2", 24}, {2, "10.1.0.2", 24}), "10.1.0.1>10.1.0.2");
}

static void an_address_that_both_hosts_have_is_skipped(void **state)
{
    (void)state;
    expect(HOST({1, "172.17.0.1", 16}, {2, "10.0.0.1", 32}, {3, "10.5.0.1", 24}),
           HOST({1, "172.17.0.1", 16}, {2, "10.0.0.2", 32}, {3, "10.6.0.1", 24}),
           "10.0.0.1>10.0.0.2");
}

static void self_assigned_addresses_are_the_last_resort(void **state)
{
    (void)state;
    expect(HOST({1, "169.254.0.1", 16}, {2, "10.0.0.1", 24}),
           HOST({1, "169.254.0.2", 16}, {2, "10.0.1.2", 24}), "10.0.0.1>10.0.1.2");
    expect(HOST({1, "169.254.0.1", 16}, {2, "10.0.0.1", 24}), HOST({1, "169.254.0.2", 16}),
           "169.254.0.1>169.254.0.2");
}

static void having_no_route_names_both_hosts(void **state)
{
    (void)state;
    expect(HOST({1, "10.0.0.1", 24}), HOST({1, "fd00::2", 64}), "");
    assert_non_null(strstr(error.text, "node1 (10.0.0.1) and node2 (fd00::2)"));
}

static void both_ends_agree_on_random_hosts(void **state)
{
    (void)state;
    static const char *const pool[] = {"10.0.0.1", "10.0.0.2",    "10.0.0.3",   "10.0.1.1",
                                       "10.0.1.2", "fd00::1",     "fd00::2",    "fd01::1",
                                       "10.2.0.1", "169.254.0.1", "169.254.0.2"};
    unsigned seed = 1;
    int with_many_routes = 0;
    for (int trial = 0; trial < 5000; trial++) {
        struct network_host hosts[2];
        for (int side = 0; side < 2; side++) {
            struct entry entries[NETWORK_MAX_ADDRESSES + 1] = {0};
            for (int i = rand_r(&seed) % (NETWORK_MAX_ADDRESSES + 1); i-- > 0;) {
                entries[i].interface = 96 + (size_t)rand_r(&seed) % 6;
                entries[i].address = pool[(size_t)rand_r(&seed) % COUNT_OF(pool)];
                entries[i].bits = (size_t)rand_r(&seed) % 33;
            }
            hosts[side] = make_host((uint64_t)side, entries);
        }
        struct network_route routes[NETWORK_MAX_ROUTES];
        with_many_routes += choose(&hosts[0], &hosts[1], routes) > 1;
    }
    assert_true(with_many_routes > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_common_subnet_gives_a_route),
        cmocka_unit_test(ipv4_is_preferred_unless_only_ipv6_is_direct),
        cmocka_unit_test(ethernet_comes_before_a_tunnel),
        cmocka_unit_test(a_tunnel_comes_before_the_internet),
        cmocka_unit_test(a_slow_or_narrow_link_is_left_out),
        cmocka_unit_test(an_address_that_both_hosts_have_is_skipped),
        cmocka_unit_test(self_assigned_addresses_are_the_last_resort),
        cmocka_unit_test(having_no_route_names_both_hosts),
        cmocka_unit_test(both_ends_agree_on_random_hosts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
