/* Reading the settings from the environment. */
#include "unit.h"

#include "base/clock.h"
#include "base/settings.h"

#include <stdlib.h>
#include <string.h>

static struct settings settings;
static struct error error;

static bool load(const char *name, const char *value)
{
    clearenv();
    setenv(name, value, true);
    return settings_load(&settings, &error);
}

static const struct settings *loaded(const char *name, const char *value)
{
    if (!load(name, value))
        fail_msg("%s", error.text);
    return &settings;
}

static void unset_or_blank_means_the_default(void **state)
{
    (void)state;
    loaded("SINEW_TRANSPORT", " ");
    assert_int_equal(settings.transport, TRANSPORT_AUTO);
    assert_int_equal(settings.reflex, REFLEX_AUTO);
    assert_string_equal(settings.interface, "");
    assert_int_equal(settings.ports.last, 0);
    assert_false(settings.stats);
}

static void words_ignore_case_and_blanks(void **state)
{
    (void)state;
    assert_int_equal(loaded("SINEW_TRANSPORT", " UDP\n")->transport, TRANSPORT_UDP);
    assert_int_equal(loaded("SINEW_REFLEX", "on")->reflex, REFLEX_ON);
    assert_int_equal(loaded("SINEW_REFLEX", "Off")->reflex, REFLEX_OFF);
    assert_true(loaded("SINEW_STATS", "yes")->stats);
    assert_false(loaded("SINEW_STATS", "0")->stats);
}

static void quantities_take_units_and_fractions(void **state)
{
    (void)state;
    assert_int_equal(loaded("SINEW_REFLEX_MEMORY", "4096")->reflex_memory_bytes, 4096);
    assert_int_equal(loaded("SINEW_REFLEX_MEMORY", "1.5 GiB")->reflex_memory_bytes, 1536 * MIB);
    assert_int_equal(loaded("SINEW_REFLEX_MEMORY", ".5m")->reflex_memory_bytes, 512 * KIB);
    assert_int_equal(loaded("SINEW_SPIN", "0")->spin_ns, 0);
    assert_int_equal(loaded("SINEW_SPIN", "0.3ms")->spin_ns, 300 * MICROSECOND_NS);
    assert_int_equal(loaded("SINEW_PEER_TIMEOUT", "2min")->peer_timeout_ns, 120 * SECOND_NS);
    assert_int_equal(loaded("SINEW_PORTS", "50000-65535")->ports.first, 50000);
    assert_int_equal(settings.ports.last, 65535);
}

static void a_bad_value_is_named_with_its_setting(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"SINEW_TRANSPORT", "tcp"},
        {"SINEW_TRANSPORT", "ud"},
        {"SINEW_TRANSPORT", "auto, udp"},
        {"SINEW_REFLEX", "on off"},
        {"SINEW_STATS", "2"},
        {"SINEW_REFLEX_MEMORY", "-1"},
        {"SINEW_REFLEX_MEMORY", "M"},
        {"SINEW_REFLEX_MEMORY", "1X"},
        {"SINEW_REFLEX_MEMORY", "99999999999G"},
        {"SINEW_SPIN", "1.2.3"},
        {"SINEW_PEER_TIMEOUT", "999ms"},
        {"SINEW_PORTS", "5000"},
        {"SINEW_PORTS", "0-10"},
        {"SINEW_PORTS", "9-8"},
        {"SINEW_PORTS", "1-65536"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (load(cases[i][0], cases[i][1]))
            fail_msg("%s=%s was accepted", cases[i][0], cases[i][1]);
        assert_non_null(strstr(error.text, cases[i][0]));
        assert_non_null(strstr(error.text, cases[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unset_or_blank_means_the_default),
        cmocka_unit_test(words_ignore_case_and_blanks),
        cmocka_unit_test(quantities_take_units_and_fractions),
        cmocka_unit_test(a_bad_value_is_named_with_its_setting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
