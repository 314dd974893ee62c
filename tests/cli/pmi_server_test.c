/* The PMI server's answers, with no process or socket. */
#include "unit.h"

#include "cli/pmi_server.h"

#include <stdio.h>
#include <string.h>

enum {
    RANKS = 3
};

static struct pmi_names names;
static struct pmi_server server;
static char replies[RANKS][PMI_LINE_BYTES];
static struct error error;

static void record(void *argument, int rank, const char *line)
{
    (void)argument;
    snprintf(replies[rank], sizeof replies[rank], "%s", line);
}

PRINTF_LIKE(2) static enum pmi_outcome ask(int rank, const char *format, ...)
{
    struct pmi_reader reader = {0};
    struct pmi_message request;
    va_list arguments;
    va_start(arguments, format);
    reader.end = (size_t)vsnprintf(reader.bytes, sizeof reader.bytes, format, arguments);
    va_end(arguments);
    replies[rank][0] = '\0';
    enum pmi_outcome outcome;
    do {
        assert_int_equal(pmi_reader_next(&reader, &request, &error), PMI_MESSAGE);
        outcome = pmi_server_handle(&server, rank, &request, &error);
    } while (outcome == PMI_CONTINUES && reader.start < reader.end);
    return outcome;
}

static int start(void **state)
{
    (void)state;
    names = (struct pmi_names){0};
    pmi_server_init(&server, &names, RANKS, "job", record, NULL);
    for (int rank = 0; rank < RANKS; rank++)
        ask(rank, "cmd=init pmi_version=1 pmi_subversion=1\n");
    return 0;
}

static int stop(void **state)
{
    (void)state;
    pmi_server_destroy(&server);
    pmi_names_destroy(&names);
    return 0;
}

static void one_rank_gets_what_another_put(void **state)
{
    (void)state;
    ask(1, "cmd=get kvsname=job key=k\n");
    assert_string_equal(replies[1], "cmd=get_result rc=-1 msg=key_not_found\n");
    ask(0, "cmd=put value=two words key=k kvsname=job unknown=1\n");
    ask(1, "cmd=get kvsname=job key=k\n");
    assert_string_equal(replies[1], "cmd=get_result rc=0 value=two words\n");
    ask(1, "cmd=get kvsname=job key=PMI_process_mapping\n");
    assert_string_equal(replies[1], "cmd=get_result rc=0 value=(vector,(0,1,3))\n");
}

static void puts_past_a_limit_fail(void **state)
{
    (void)state;
    ask(0, "cmd=put kvsname=other key=k value=v\n");
    assert_non_null(strstr(replies[0], "unknown_kvsname"));
    ask(0, "cmd=put kvsname=job key=%0*d value=v\n", PMI_KEY_BYTES, 0);
    assert_non_null(strstr(replies[0], "key_missing_or_too_long"));
    ask(0, "cmd=put kvsname=job key=k value=%0*d\n", PMI_VALUE_BYTES, 0);
    assert_non_null(strstr(replies[0], "value_missing_or_too_long"));
    for (int key = 0; key < PMI_SERVER_KEYS_PER_RANK; key++) {
        ask(0, "cmd=put kvsname=job key=%0*d value=%0*d\n", PMI_KEY_BYTES - 1, key,
            PMI_VALUE_BYTES - 1, 0);
        assert_string_equal(replies[0], "cmd=put_result rc=0\n");
    }
    ask(0, "cmd=put kvsname=job key=k value=v\n");
    assert_non_null(strstr(replies[0], "too_many_keys"));
}

static void the_barrier_opens_when_all_have_come(void **state)
{
    (void)state;
    for (int round = 0; round < 2; round++) {
        ask(2, "cmd=barrier_in\n");
        ask(0, "cmd=barrier_in\n");
        assert_int_equal(ask(0, "cmd=barrier_in\n"), PMI_REFUSED);
        assert_string_equal(replies[2], "");
        ask(1, "cmd=barrier_in\n");
        for (int rank = 0; rank < RANKS; rank++)
            assert_string_equal(replies[rank], "cmd=barrier_out rc=0\n");
    }
}

static void a_rank_deserts_only_if_others_wait_for_it(void **state)
{
    (void)state;
    pmi_server_leave(&server, 1);
    assert_int_equal(pmi_server_find_deserter(&server), -1);
    ask(0, "cmd=barrier_in\n");
    assert_int_equal(pmi_server_find_deserter(&server), 1);
}

static void an_abort_is_heard_during_a_barrier(void **state)
{
    (void)state;
    ask(0, "cmd=barrier_in\n");
    assert_int_equal(ask(0, "cmd=abort exitcode=-3\n"), PMI_ABORTED);
    assert_int_equal(server.abort_code, -3);
}

static void a_spawn_is_whole_after_its_last_block(void **state)
{
    (void)state;
    assert_int_equal(ask(0, "mcmd=spawn\nnprocs=2\nexecname=a b\ntotspawns=2\narg1=x=\ty\narg2=\n"
                            "argcnt=2\npreput_key_0=k\npreput_val_0=v\nendcmd\n"),
                     PMI_CONTINUES);
    assert_int_equal(ask(0, "mcmd=spawn\nnprocs=3\nexecname=c\ntotspawns=2\ninfo_key_0=wdir\n"
                            "info_val_0=/tmp\nendcmd\n"),
                     PMI_SPAWNS);
    const struct pmi_spawn *spawn = &server.clients[0].spawn;
    static const char arguments[] = "a b\0x=\ty\0";
    assert_int_equal(spawn->size, 5);
    assert_int_equal(spawn->programs[0].arguments_bytes, sizeof arguments);
    assert_memory_equal(spawn->programs[0].arguments, arguments, sizeof arguments);
    assert_memory_equal(spawn->presets, "k\0v", sizeof "k\0v");
    assert_string_equal(spawn->programs[1].directory, "/tmp");
    pmi_server_answer_spawn(&server, 0, &(struct error){"no a=b"});
    assert_string_equal(replies[0], "cmd=spawn_result rc=-1 msg=no_a_b\n");
    assert_int_equal(ask(0, "mcmd=spawn\nnprocs=1\nendcmd\n"), PMI_REFUSED);
    assert_int_equal(ask(1, "cmd=endcmd\n"), PMI_REFUSED);
}

static void requests_out_of_order_or_unknown_are_refused(void **state)
{
    (void)state;
    assert_int_equal(ask(0, "cmd=reboot\n"), PMI_REFUSED);
    assert_non_null(strstr(error.text, "\"reboot\" is not supported"));
    ask(1, "cmd=finalize\n");
    ask(1, "cmd=init pmi_version=2\n");
    assert_non_null(strstr(replies[1], "rc=-1"));
    assert_int_equal(ask(1, "cmd=get_maxes\n"), PMI_REFUSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(one_rank_gets_what_another_put, start, stop),
        cmocka_unit_test_setup_teardown(puts_past_a_limit_fail, start, stop),
        cmocka_unit_test_setup_teardown(the_barrier_opens_when_all_have_come, start, stop),
        cmocka_unit_test_setup_teardown(a_rank_deserts_only_if_others_wait_for_it, start, stop),
        cmocka_unit_test_setup_teardown(an_abort_is_heard_during_a_barrier, start, stop),
        cmocka_unit_test_setup_teardown(a_spawn_is_whole_after_its_last_block, start, stop),
        cmocka_unit_test_setup_teardown(requests_out_of_order_or_unknown_are_refused, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
