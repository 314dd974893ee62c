/* The doctor's report on 64 hosts blames the right ones, and stays short. */
#include "cli/doctor/names.h"
#include "cli/doctor/pairs.h"
#include "cli/doctor/report.h"
#include "unit.h"

#include <stdlib.h>

enum {
    HOSTS = 64
};

static struct host_list hosts;
static struct calling_card cards[HOSTS];
static struct reach reaches[HOSTS][HOSTS];
static char printed[1 << 16];

static int make_sound_cluster(void **state)
{
    (void)state;
    struct error error;
    for (int i = 0; i < HOSTS; i++) {
        assert_true(host_list_parse(&hosts, phrase("node%02d", i + 1).text, &error));
        cards[i] = (struct calling_card){
            .host = {.identity.network_namespace = (uint64_t)i + 1, .address_count = 1},
            .ports = {1},
            .interfaces = {"eth0"}};
        cards[i].host.addresses[0] = (struct network_address){
            .address.s6_addr = {[10] = 0xff, 0xff, 10, 1, 0, (uint8_t)(i + 1)},
            .mtu = 1500,
            .prefix_bits = 120};
        for (int j = 0; j < HOSTS; j++)
            reaches[i][j] = (struct reach){.answered = 1, .is_connected = true, .was_heard = true};
    }
    return 0;
}

static int free_cluster(void **state)
{
    (void)state;
    host_list_free(&hosts);
    hosts = (struct host_list){0};
    return 0;
}

static void drop_udp(int from, int to)
{
    reaches[from][to].answered = reaches[to][from].answered = 0;
    reaches[to][from].was_heard = false;
}

/* Returns how many lines there are. */
static int print(bool shows_all)
{
    json_t *charts[HOSTS];
    json_t *whole = chart_new();
    for (int i = 0; i < HOSTS; i++) {
        charts[i] = chart_new();
        chart_add_fact(charts[i], "Kernel", i < 60 ? "6.1" : phrase("6.%d", i).text);
    }
    pairs_diagnose(&(struct pairs){&hosts, cards, *reaches, charts}, whole);
    FILE *terminal = stdout;
    stdout = fmemopen(printed, sizeof printed, "w");
    report_print(
        &(struct report){&hosts, charts, whole, .has_trial_failed = true, .shows_all = shows_all});
    fclose(stdout);
    stdout = terminal;
    for (int i = 0; i < HOSTS; i++)
        json_decref(charts[i]);
    json_decref(whole);
    int lines = 0;
    for (const char *next = printed; *next; next++)
        lines += *next == '\n';
    return lines;
}

static void expect_printed(const char *text)
{
    if (!strstr(printed, text))
        fail_msg("\"%s\" is not in:\n%s", text, printed);
}

static void a_firewall_on_every_host_is_one_finding(void **state)
{
    (void)state;
    for (int i = 0; i < HOSTS * HOSTS; i++)
        drop_udp(i / HOSTS, i % HOSTS);
    assert_in_range(print(false), 1, 20);
    expect_printed("ERROR on node[01-64]: it receives TCP but no UDP from any other host.");
    expect_printed("6.1 on node[01-60]");
    expect_printed("and 2 other kinds");
    expect_printed("0 of 2016");
}

static void a_fault_is_blamed_on_the_host_that_all_its_pairs_share(void **state)
{
    (void)state;
    for (int i = 0; i < HOSTS; i++) {
        drop_udp(4, i);
        reaches[i][9].mtu = i == 4 ? 0 : 1400;
    }
    print(false);
    expect_printed("ERROR on node05: it gets TCP but no UDP through to any other host.");
    expect_printed("ERROR on node10: eth0 has an MTU of 1500, but packets of more than 1400");
    expect_printed("2 errors, 0 warnings.");
}

static void a_partition_names_both_sides(void **state)
{
    (void)state;
    for (int i = 0; i < HOSTS * HOSTS; i++)
        if ((i / HOSTS < 32) != (i % HOSTS < 32))
            drop_udp(i / HOSTS, i % HOSTS);
    print(false);
    expect_printed("on node[01-32]: it receives TCP but no UDP from node[33-64].");
    expect_printed("on node[33-64]: it receives TCP but no UDP from node[01-32].");
}

static void scattered_faults_are_counted(void **state)
{
    (void)state;
    for (int i = 0; i < HOSTS; i += 2)
        drop_udp(i, i + 1);
    assert_in_range(print(false), 1, 40);
    expect_printed("And 29 more about firewalls");
    print(true);
    expect_printed("ERROR on node64: it receives TCP but no UDP from node63.");
}

static void names_fold_only_where_that_loses_nothing(void **state)
{
    (void)state;
    struct host_list list = {0};
    struct error error;
    assert_true(host_list_parse(&list, "n8,n9,n10,n011,n13,gpu,gpu1,10.0.0.1,10.0.0.2", &error));
    bool all[] = {true, true, true, true, true, true, true, true, true};
    assert_string_equal(names_of(&list, all).text, "n[8-10,011,13], gpu, gpu1, 10.0.0.[1-2]");
    host_list_free(&list);
}

#define ON_CLUSTER(test) cmocka_unit_test_setup_teardown(test, make_sound_cluster, free_cluster)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_CLUSTER(a_firewall_on_every_host_is_one_finding),
        ON_CLUSTER(a_fault_is_blamed_on_the_host_that_all_its_pairs_share),
        ON_CLUSTER(a_partition_names_both_sides),
        ON_CLUSTER(scattered_faults_are_counted),
        cmocka_unit_test(names_fold_only_where_that_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
