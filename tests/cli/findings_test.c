/* What the survey concludes from its programs' output: the fit, and the slow links. */
#include "unit.h"

#include "cli/bench/findings.h"
#include "cli/bench/result.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef double network_time(double bytes);

static struct error error;

/* Eager, then a handshake, then out of the cache. */
static double three_protocols(double bytes)
{
    return bytes <= 8192        ? 2e-6 + bytes / 1e9
           : bytes <= (1 << 20) ? 30e-6 + bytes / 4e9
                                : 100e-6 + bytes / 2e9;
}

static double one_line(double bytes)
{
    return 50e-6 + bytes / 125e6;
}

static double slow_at_odd_sizes(double bytes)
{
    return one_line(bytes) * (bytes > 1 && fmod(bytes, 2) == 1 ? 2 : 1);
}

static void print_size(FILE *out, network_time *time, long bytes, double noise)
{
    double median = time((double)bytes) * (1 + noise * (2 * drand48() - 1));
    fprintf(out, "size %ld 9 %g %.9g %g %g\n", bytes, median, median, median, median);
}

static json_t *survey_curve(network_time *time, double noise, struct measured_network *network)
{
    char *output;
    size_t length;
    FILE *out = open_memstream(&output, &length);
    fputs("a library's own remark\nsize does matter\n", out);
    print_size(out, time, 0, noise);
    for (long bytes = 1; bytes <= 16 << 20; bytes *= 2) {
        print_size(out, time, bytes, noise);
        if (bytes > 1 && bytes < 16 << 20)
            print_size(out, time, (bytes + bytes / 2) | 1, noise);
    }
    fclose(out);
    json_t *library = json_object();
    assert_true(findings_add_curve(library, output, &error));
    assert_true(result_network(library, network, &error));
    free(output);
    return library;
}

static double median_error(json_t *library, const char *kind)
{
    double median = NAN;
    assert_int_equal(json_unpack(library, "{s{s{sf}}}", "fit", kind, "median", &median), 0);
    return median;
}

static void breakpoints_and_rates_come_from_the_data(void **state)
{
    (void)state;
    struct measured_network network;
    json_t *library = survey_curve(three_protocols, 0, &network);
    const struct fit_line *lines = network.fit.lines;
    assert_in_range(lines[1].from_bytes, 8193, 16384);
    assert_in_range(lines[2].from_bytes, (1 << 20) + 1, 2 << 20);
    assert_float_equal(lines[0].seconds_per_byte * 1e9, 1, 1e-3);
    assert_float_equal(lines[1].seconds_per_byte * 4e9, 1, 1e-3);
    assert_float_equal(lines[2].seconds_per_byte * 2e9, 1, 1e-3);
    json_decref(library);
}

static void half_the_bandwidth_comes_at_latency_times_bandwidth(void **state)
{
    (void)state;
    struct measured_network network;
    json_t *library = survey_curve(one_line, 0, &network);
    assert_in_range(json_integer_value(json_object_get(library, "half_bandwidth_bytes")), 6200,
                    6300);
    json_decref(library);
}

static void a_noisy_curve_predicts_sizes_that_it_lacks(void **state)
{
    (void)state;
    for (long seed = 0; seed < 50; seed++) {
        srand48(seed);
        struct measured_network network;
        json_t *library = survey_curve(three_protocols, 0.15, &network);
        assert_true(median_error(library, "held_out_error") < 0.15);
        assert_float_equal(fit_seconds(&network.fit, 1e5) / three_protocols(1e5), 1, 0.15);
        json_decref(library);
    }
}

static void held_out_sizes_do_not_reach_the_fit(void **state)
{
    (void)state;
    struct measured_network network;
    json_t *library = survey_curve(slow_at_odd_sizes, 0, &network);
    assert_float_equal(median_error(library, "error"), 0, 1e-3);
    assert_float_equal(median_error(library, "held_out_error"), 0.5, 1e-3);
    json_decref(library);
}

static void incomplete_output_is_refused(void **state)
{
    (void)state;
    json_t *object = json_object();
    assert_false(findings_add_curve(object, "size 0 1 1 1 1 1\nsize 3 1 1 1 1 1\n", &error));
    assert_false(findings_add_pairs(object, 3, "pair 0 1 1 1\npair 0 9 1 1\n", &error));
    assert_false(findings_add_figures(object, "mpi/progress idle", "figure mean nan\n", &error));
    assert_false(findings_add_figures(object, "mpi/progress idle", "figure mean 1", &error));
    assert_int_equal(json_object_size(object), 0);
    json_decref(object);
}

/* `map` has a letter for each link, by rows: good, narrow or late. */
static void expect_slow(int hosts, const char *map, const char *slow_hosts)
{
    char output[1024], *end = output;
    for (int i = 0; i < hosts * hosts; i++)
        if (map[i] != '-')
            end += sprintf(end, "pair %d %d %g %g\n", i / hosts, i % hosts,
                           map[i] == 'l' ? 1e-3 : 10e-6 + i * 1e-6,
                           map[i] == 'n' ? 1e8 : 1e9 + i * 2e7);
    json_t *result = json_object(), *link;
    assert_true(findings_add_pairs(result, hosts, output, &error));
    json_t *pairs = json_object_get(result, "pairs");
    size_t index;
    json_array_foreach (json_object_get(pairs, "links"), index, link) {
        int from = 0, to = 0, is_slow = 0;
        json_unpack(link, "{si si sb}", "from", &from, "to", &to, "slow", &is_slow);
        assert_int_equal(is_slow, map[from * hosts + to] != 'g');
    }
    char *text = json_dumps(json_object_get(pairs, "slow_hosts"), JSON_COMPACT);
    assert_string_equal(text, slow_hosts);
    free(text);
    json_decref(result);
}

static void slow_links_and_their_hosts_are_named(void **state)
{
    (void)state;
    expect_slow(3, "-ggg-ggg-", "[]");
    expect_slow(3, "-gng-nnn-", "[2]");
    expect_slow(4, "-gggl-llgg-gggg-", "[1]");
    expect_slow(4, "-gggg-gngg-gggg-", "[]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(breakpoints_and_rates_come_from_the_data),
        cmocka_unit_test(half_the_bandwidth_comes_at_latency_times_bandwidth),
        cmocka_unit_test(a_noisy_curve_predicts_sizes_that_it_lacks),
        cmocka_unit_test(held_out_sizes_do_not_reach_the_fit),
        cmocka_unit_test(incomplete_output_is_refused),
        cmocka_unit_test(slow_links_and_their_hosts_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
