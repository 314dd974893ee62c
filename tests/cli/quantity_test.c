/* Quantities are read as people type them, or refused. */
#include "cli/quantity.h"
#include "unit.h"

#include <math.h>
#include <string.h>

struct reading {
    const char *text;
    double value;
};

static void reads(quantity_parser *parse, const struct reading *readings)
{
    for (; readings->text; readings++) {
        struct error error;
        double value;
        if (!parse(readings->text, &value, &error))
            fail_msg("%s: %s", readings->text, error.text);
        if (fabs(value - readings->value) > 1e-12 * fabs(readings->value))
            fail_msg("%s was read as %g", readings->text, value);
    }
}

static void refuses(quantity_parser *parse, const char *cause, const char *const *texts)
{
    for (; *texts; texts++) {
        struct error error;
        double value;
        if (parse(*texts, &value, &error) || !strstr(error.text, cause))
            fail_msg("\"%s\" was not refused with \"%s\"", *texts, cause);
    }
}

#define READS(parse, ...) reads(parse, (const struct reading[]){__VA_ARGS__, {0}})
#define REFUSES(parse, cause, ...) refuses(parse, cause, (const char *const[]){__VA_ARGS__, NULL})

static void times(void **unused)
{
    (void)unused;
    READS(parse_seconds, {"2us", 2e-6}, {"2 us", 2e-6}, {"2\u00b5s", 2e-6},
          {"2\u00a0\u03bcs", 2e-6}, {"\t2 USEC\r\n", 2e-6}, {".5ms", 5e-4}, {"1,5 ms", 1.5e-3},
          {"0,125ms", 1.25e-4}, {"800ns", 8e-7}, {"2e-6s", 2e-6}, {"0", 0});
    REFUSES(parse_seconds, "with its unit", "", "2", "us", "2 uss", "1,500us", "1.2.3us", "0x2us",
            "nan us", "inf s", "1e999s", "2 3us", "2Gb/s");
    REFUSES(parse_seconds, "from 0 to", "-1us", "1e9s");
}

static void rates(void **unused)
{
    (void)unused;
    READS(parse_bytes_per_second, {"10Gbit/s", 1.25e9}, {"1.25GB/s", 1.25e9}, {"100 Gb/s", 12.5e9},
          {"10gbit", 1.25e9}, {"10Gbps", 1.25e9}, {"10GbE", 1.25e9}, {"100 mbit / s", 12.5e6},
          {"1 GiB/s", 1 << 30}, {"2 MBytes/sec", 2e6}, {"1e9B/s", 1e9}, {"8 bit/s", 1});
    REFUSES(parse_bytes_per_second, "10Gb/s for bits, or 10GB/s for bytes", "10G", "10 G/s", "10GB",
            "10GBPS");
    REFUSES(parse_bytes_per_second, "bits or bytes", "1000");
    REFUSES(parse_bytes_per_second, "such as", "", "fast", "10Xb/s", "10Gb/h");
    REFUSES(parse_bytes_per_second, "from 1", "0Gb/s", "-1Gb/s", "1e30B/s");
}

static void costs(void **unused)
{
    (void)unused;
    READS(parse_share, {"2%", 0.02}, {"2.5 %", 0.025}, {"-10%", -0.1}, {"+2%", 0.02}, {"0", 0});
    REFUSES(parse_share, "write 0.02% or 2%", "0.02");
    REFUSES(parse_share, "percentage", "%", "2%%", "-100%");
    READS(parse_price, {"3000", 3000}, {"$3,000", 3000}, {"1,234,567.50", 1234567.5},
          {"399,50 €", 399.5}, {"3k", 3000}, {"-40 EUR", -40});
    REFUSES(parse_price, "such as", "", "$", "3 000", "3.000,50", "2%", "1e30");
}

static void printing(void **unused)
{
    (void)unused;
    assert_string_equal(show_seconds(2e-6).text, "2 µs");
    assert_string_equal(show_seconds(0.99996).text, "1 s");
    assert_string_equal(show_seconds(86400).text, "86400 s");
    assert_string_equal(show_bytes(1010).text, "1010 B");
    assert_string_equal(show_rate(1.25e9).text, "10 Gb/s (1.25 GB/s)");
    assert_string_equal(show_share(0.025).text, "2.5 %");
    assert_string_equal(show_speedup(1.004).text, "1.004×");
    assert_string_equal(show_price(75.5).text, "75.50");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(times), cmocka_unit_test(rates),
                                       cmocka_unit_test(costs), cmocka_unit_test(printing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
