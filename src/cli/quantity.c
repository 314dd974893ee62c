/* Reads and prints quantities. What could mean two things is refused, with both readings. */
#include "cli/quantity.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_TEXT_BYTES = 60,
    BITS_PER_BYTE = 8,
    GROUP_DIGITS = 3,
};

static const double most_seconds = 1e3;
static const double least_bytes_per_second = 1;
static const double most_bytes_per_second = 1e18;
static const double most_price = 1e15;

struct unit {
    const char *names; /* Separated by spaces. */
    double scale;
};

struct quantity {
    double number;
    char unit[MOST_TEXT_BYTES + 1]; /* Without blanks. */
};

static bool is_among(const char *word, const char *names)
{
    for (size_t length; (length = strcspn(names, " ")) > 0; names += length + !!names[length])
        if (length == strlen(word) && strncasecmp(word, names, length) == 0)
            return true;
    return false;
}

static bool scale_by_unit(const struct quantity *quantity, const struct unit *units, double *value)
{
    for (; units->names; units++) {
        if (is_among(quantity->unit, units->names)) {
            *value = quantity->number * units->scale;
            return true;
        }
    }
    return false;
}

/* The length of whichever of the strings begins the text, or 0. The list ends with NULL. */
static size_t match_any(const char *text, const char *const *strings)
{
    for (; *strings; strings++)
        if (strncmp(text, *strings, strlen(*strings)) == 0)
            return strlen(*strings);
    return 0;
}

static const char *skip_blanks(const char *text)
{
    static const char *const blanks[] = {" ", "\t", "\r", "\n", "\u00a0", "\u2009", "\u202f", NULL};
    for (size_t length; (length = match_any(text, blanks)) > 0;)
        text += length;
    return text;
}

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

/* Copies the number, in the form that strtod reads, and returns what follows it. A comma before
 * three digits groups thousands, as `is_grouped` then says; any other is a decimal point. */
static const char *copy_number(const char *text, char *number, bool *is_grouped)
{
    if (*text == '-' || *text == '+')
        *number++ = *text++;
    for (const char *start = text; *text && strchr("0123456789.,", *text); text++) {
        bool groups = *text == ',' && *start != '0' && count_digits(text + 1) == GROUP_DIGITS;
        *is_grouped |= groups;
        if (!groups)
            *number++ = (char)(*text == ',' ? '.' : *text);
    }
    if (*text == 'e' || *text == 'E') {
        size_t digits_at = text[1] == '-' || text[1] == '+' ? 2 : 1;
        size_t digits = count_digits(text + digits_at);
        for (size_t left = digits ? digits_at + digits : 0; left > 0; left--)
            *number++ = *text++;
    }
    *number = '\0';
    return text;
}

static bool split(const char *text, bool allows_groups, struct quantity *quantity)
{
    if (strlen(text) > MOST_TEXT_BYTES)
        return false;
    char number[MOST_TEXT_BYTES + 1], *end;
    bool is_grouped = false;
    text = copy_number(skip_blanks(text), number, &is_grouped);
    quantity->number = strtod(number, &end);
    char *unit = quantity->unit;
    while (*(text = skip_blanks(text)))
        *unit++ = *text++;
    *unit = '\0';
    return end != number && !*end && isfinite(quantity->number) && (allows_groups || !is_grouped);
}

bool parse_seconds(const char *text, double *value, struct error *error)
{
    static const struct unit units[] = {
        {"ns nsec nsecs nanosecond nanoseconds", 1e-9},
        {"us usec usecs \u00b5s \u03bcs \u00b5sec \u03bcsec microsecond microseconds", 1e-6},
        {"ms msec msecs millisecond milliseconds", 1e-3},
        {"s sec secs second seconds", 1},
        {0},
    };
    struct quantity quantity;
    *value = 0;
    if (!split(text, false, &quantity) ||
        !(scale_by_unit(&quantity, units, value) || (quantity.number == 0 && !*quantity.unit)))
        return error_set(error, "it takes a time with its unit, such as 800ns, 2us or 1.5ms");
    return (*value >= 0 && *value <= most_seconds) ||
           error_set(error, "it takes a time from 0 to %.0f s", most_seconds);
}

/* Takes k, M, G or T, perhaps with an i, from the front of the unit. */
static double take_prefix(const char **unit)
{
    static const char prefixes[] = "kmgt";
    const char *prefix = **unit ? strchr(prefixes, tolower((unsigned char)**unit)) : NULL;
    if (!prefix)
        return 1;
    bool is_binary = tolower((unsigned char)(*unit)[1]) == 'i';
    *unit += 1 + is_binary;
    return pow(is_binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
}

static bool refuse_ambiguous_rate(double number, const char *prefix, int prefix_length,
                                  struct error *error)
{
    return error_set(error,
                     "that could be bits or bytes: write %g%.*sb/s for bits, or %g%.*sB/s "
                     "for bytes, which is 8 times as fast",
                     number, prefix_length, prefix, number, prefix_length, prefix);
}

bool parse_bytes_per_second(const char *text, double *value, struct error *error)
{
    static const char examples[] = "it takes a rate such as 100Gb/s, 10Gbit/s or 1.25GB/s";
    struct quantity quantity;
    if (!split(text, false, &quantity))
        return error_set(error, examples);
    const char *unit = quantity.unit;
    *value = quantity.number * take_prefix(&unit);

    /* Network people write "10GB" and "10GBPS" for bits often enough. */
    if (!*unit || strcmp(unit, "B") == 0 || strcmp(unit, "BPS") == 0 || is_among(unit, "/s /sec"))
        return refuse_ambiguous_rate(quantity.number, quantity.unit, (int)(unit - quantity.unit),
                                     error);
    if (is_among(unit, "bit bits bit/s bits/s bit/sec bits/sec bitps bE") ||
        (*unit == 'b' && is_among(unit, "b b/s b/sec bps")))
        *value /= BITS_PER_BYTE;
    else if (!is_among(unit, "B/s B/sec Bps byte bytes byte/s bytes/s byte/sec bytes/sec"))
        return error_set(error, examples);
    return (*value >= least_bytes_per_second && *value <= most_bytes_per_second) ||
           error_set(error, "it takes a rate from 1 B/s to %g B/s", most_bytes_per_second);
}

bool parse_share(const char *text, double *value, struct error *error)
{
    static const struct unit units[] = {{"% percent pct", 0.01}, {0}};
    struct quantity quantity;
    bool is_number = split(text, false, &quantity);
    *value = 0;
    if (is_number && !*quantity.unit && quantity.number != 0)
        return error_set(error, "that could be a percentage or a fraction: write %g%% or %g%%",
                         quantity.number, quantity.number * 100);
    if (!is_number || (*quantity.unit && !scale_by_unit(&quantity, units, value)))
        return error_set(error, "it takes a percentage, such as 2%%");
    return (*value > -1 && *value <= most_price) ||
           error_set(error, "it takes a percentage above -100%%, and below %g%%", most_price * 100);
}

bool parse_price(const char *text, double *value, struct error *error)
{
    static const char *const signs[] = {"$", "€", "£", "¥", NULL};
    static const struct unit units[] = {{"$ € £ ¥ USD EUR GBP JPY CHF", 1}, {"k", 1e3}, {0}};
    text = skip_blanks(text);
    struct quantity quantity = {0};
    bool is_number = split(text + match_any(text, signs), true, &quantity);
    *value = quantity.number;
    const char *point = strchr(text, '.');
    if (is_number && point && count_digits(point + 1) == GROUP_DIGITS &&
        tolower((unsigned char)*quantity.unit) != 'k' && fabs(*value) >= 1 && fabs(*value) < 1e3)
        return error_set(error, "that point could group thousands: write %.0f or %.2f",
                         *value * 1e3, *value);
    return (is_number && (!*quantity.unit || scale_by_unit(&quantity, units, value)) &&
            fabs(*value) <= most_price) ||
           error_set(error, "it takes a price such as 3000, $3,000 or 399.50");
}

/* Three significant digits, in the largest of the units that leaves at least 1. */
static struct shown scale(double value, double step, const char *const *units)
{
    for (; units[1] && value >= step * 0.9995; units++)
        value /= step;
    struct shown shown;
    snprintf(shown.text, sizeof shown.text, value >= 999.5 ? "%.0f %s" : "%.3g %s", value, *units);
    return shown;
}

struct shown show_seconds(double seconds)
{
    static const char *const units[] = {"ns", "µs", "ms", "s", NULL};
    return seconds < 0.5e-9 ? (struct shown){"0"} : scale(seconds * 1e9, 1000, units);
}

struct shown show_bytes(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL};
    return scale(bytes, 1024, units);
}

struct shown show_bandwidth(double bytes_per_second)
{
    static const char *const units[] = {"B/s", "kB/s", "MB/s", "GB/s", "TB/s", NULL};
    return scale(bytes_per_second, 1000, units);
}

struct shown show_frequency(double per_second)
{
    static const char *const units[] = {"/s", "k/s", "M/s", "G/s", NULL};
    return scale(per_second, 1000, units);
}

struct shown show_rate(double bytes_per_second)
{
    static const char *const bits[] = {"b/s", "kb/s", "Mb/s", "Gb/s", "Tb/s", NULL};
    struct shown shown;
    snprintf(shown.text, sizeof shown.text, "%.20s (%.20s)",
             scale(bytes_per_second * BITS_PER_BYTE, 1000, bits).text,
             show_bandwidth(bytes_per_second).text);
    return shown;
}

struct shown show_share(double share)
{
    struct shown shown;
    snprintf(shown.text, sizeof shown.text, fabs(share) < 0.0995 ? "%.2g %%" : "%.0f %%",
             round(share * 1000) / 10 + 0.0);
    return shown;
}

struct shown show_speedup(double ratio)
{
    struct shown shown;
    snprintf(shown.text, sizeof shown.text,
             ratio >= 99.95              ? "%.0f×"
             : ratio >= 1 && ratio < 1.1 ? "%.3f×"
                                         : "%#.3g×",
             ratio);
    return shown;
}

struct shown show_price(double price)
{
    struct shown shown;
    snprintf(shown.text, sizeof shown.text, "%.*f",
             fabs(price - round(price)) < 0.005 || fabs(price) >= 100 ? 0 : 2, price);
    return shown;
}
