/* The table of settings and the parser of each kind of value. */
#include "base/settings.h"

#include "base/clock.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

struct setting {
    const char *name;
    size_t offset;
    bool (*parse)(const struct setting *setting, const char *text, void *value);
    const char *accepts; /* For a choice: its words, in the order of its enum. */
    const char *fallback;
    const char *help;
};

struct unit {
    const char *names;
    uint64_t scale;
};

static const char blanks[] = " \t\r\n";

/* The place of `text` among the comma-separated `words`, ignoring case and blanks; or -1. */
static int find_word(const char *words, const char *text)
{
    text += strspn(text, blanks);
    size_t length = strcspn(text, blanks);
    if (text[length + strspn(text + length, blanks)] != '\0')
        return -1;
    for (int index = 0; *words; index++) {
        size_t word_length = strcspn(words, ",");
        if (word_length == length && strncasecmp(words, text, length) == 0)
            return index;
        words += word_length;
        words += strspn(words, ", ");
    }
    return -1;
}

static bool parse_choice(const struct setting *setting, const char *text, void *value)
{
    *(int *)value = find_word(setting->accepts, text);
    return *(int *)value >= 0;
}

static bool parse_flag(const struct setting *setting, const char *text, void *value)
{
    (void)setting;
    *(bool *)value = find_word("1, on, yes, true", text) >= 0;
    return *(bool *)value || find_word("0, off, no, false", text) >= 0;
}

static bool parse_text(const struct setting *setting, const char *text, void *value)
{
    (void)setting;
    *(const char **)value = text;
    return true;
}

/* A decimal number and a unit. strtod would follow the program's locale, so digits are read here.
 */
static bool parse_quantity(const char *text, const struct unit *units, uint64_t *value)
{
    double number = 0;
    const char *start = text + strspn(text, blanks);
    for (text = start; isdigit((unsigned char)*text); text++)
        number = number * 10 + (*text - '0');
    if (*text == '.' && isdigit((unsigned char)text[1])) {
        double weight = 1;
        for (text++; isdigit((unsigned char)*text); text++) {
            weight /= 10;
            number += (*text - '0') * weight;
        }
    }
    for (; text != start && units->names; units++) {
        double scaled = number * (double)units->scale + 0.5;
        if (find_word(units->names, text) >= 0 && scaled < (double)INT64_MAX) {
            *value = (uint64_t)scaled;
            return true;
        }
    }
    return false;
}

static bool parse_size(const struct setting *setting, const char *text, void *value)
{
    static const struct unit units[] = {
        {",B", 1}, {"K, KB, KiB", KIB}, {"M, MB, MiB", MIB}, {"G, GB, GiB", GIB}, {NULL, 0},
    };
    (void)setting;
    return parse_quantity(text, units, value);
}

bool settings_parse_size(const char *text, uint64_t *bytes)
{
    return parse_size(NULL, text, bytes);
}

static bool parse_cache_size(const struct setting *setting, const char *text, void *value)
{
    return parse_size(setting, text, value) && *(uint64_t *)value >= MIB;
}

static bool parse_time(const struct setting *setting, const char *text, void *value)
{
    static const struct unit units[] = {
        {"us, µs", MICROSECOND_NS}, {"ms", MILLISECOND_NS},  {",s", SECOND_NS},
        {"min", 60 * SECOND_NS},    {"h", 3600 * SECOND_NS}, {NULL, 0},
    };
    (void)setting;
    return parse_quantity(text, units, value);
}

bool settings_parse_time(const char *text, uint64_t *time_ns)
{
    return parse_time(NULL, text, time_ns);
}

static bool parse_timeout(const struct setting *setting, const char *text, void *value)
{
    return parse_time(setting, text, value) && *(uint64_t *)value >= SECOND_NS;
}

static bool parse_ports(const struct setting *setting, const char *text, void *value)
{
    (void)setting;
    struct port_range *range = value;
    *range = (struct port_range){0, 0};
    if (find_word("any", text) == 0)
        return true;
    char *end;
    long first = strtol(text, &end, 10);
    end += strspn(end, blanks);
    if (*end != '-' && *end != ':')
        return false;
    long last = strtol(end + 1, &end, 10);
    if (end[strspn(end, blanks)] != '\0' || first < 1 || last < first || last > UINT16_MAX)
        return false;
    *range = (struct port_range){(uint16_t)first, (uint16_t)last};
    return true;
}

#define FIELD(name) offsetof(struct settings, name)

static const struct setting table[] = {
    {"SINEW_TRANSPORT", FIELD(transport), parse_choice, "auto, udp, ofi", "auto",
     "`auto` uses shared memory inside a host, and RDMA hardware or else UDP between hosts. `udp` "
     "and `ofi` (libfabric) apply inside a host too."},
    {"SINEW_RDMA", FIELD(rdma), parse_flag, "0, 1", "1", "Whether `auto` looks for RDMA hardware."},
    {"SINEW_REFLEX", FIELD(reflex), parse_choice, "auto, on, off", "auto",
     "Whether the kernel answers packets. `on` fails with the cause if the job uses UDP and the "
     "reflex cannot attach."},
    {"SINEW_INTERFACE", FIELD(interface), parse_text, "names or subnets, separated by commas", "",
     "The only interfaces to use between hosts, such as `eth0,10.1.0.0/16`."},
    {"SINEW_PORTS", FIELD(ports), parse_ports, "any, or a range such as 50000-50999", "any",
     "The UDP and TCP ports to use, for a firewall. Each rank on a host takes six."},
    {"SINEW_LAUNCHER", FIELD(launcher), parse_text,
     "hydra, prrte, slurm, ssh, rsh, fork, or a path", "",
     "What `sinew run` hands a job on other hosts to, if `--launcher` does not say."},
    {"SINEW_REFLEX_MEMORY", FIELD(reflex_memory_bytes), parse_size, "a size such as 64M or 2G",
     "512M",
     "How much of a rank's heap and windows the reflex serves. That part is committed when it is "
     "allocated; the progress thread serves the rest."},
    {"SINEW_REFLEX_HELPER", FIELD(reflex_helper), parse_text, "a file",
     "/usr/local/libexec/sinew-reflex",
     "The helper that loads the reflex for an ordinary user, as `sinew reflex enable` makes it."},
    {"SINEW_DSM_CACHE", FIELD(dsm_cache_bytes), parse_cache_size, "a size of at least 1M", "1G",
     "The most that a rank spends on copies of distributed shared memory. It never takes more "
     "than a quarter of its part of the host's memory."},
    {"SINEW_PEER_TIMEOUT", FIELD(peer_timeout_ns), parse_timeout, "a time of at least 1s", "10s",
     "How long a peer's host may stay silent before the job ends."},
    {"SINEW_CONNECT_TIMEOUT", FIELD(connect_timeout_ns), parse_timeout, "a time of at least 1s",
     "2min",
     "How long `MPI_Comm_connect` waits to be accepted, and `sinew run` or a spawn for another "
     "launcher to start each process."},
    {"SINEW_SPIN", FIELD(spin_ns), parse_time, "a time such as 50us or 2ms", "1ms",
     "How long a waiting rank spins before it sleeps; a fifth as long where ranks or threads may "
     "share cores."},
    {"SINEW_BUSY_POLL", FIELD(busy_poll), parse_flag, "0, 1", "1",
     "Whether a spinning rank polls the network card's queue, where the kernel allows it."},
    {"SINEW_REPRODUCIBLE", FIELD(reproducible), parse_flag, "0, 1", "0",
     "Makes the bits of a floating-point reduction independent of placement and message size."},
    {"SINEW_STATS", FIELD(stats), parse_flag, "0, 1", "0",
     "At exit each rank prints its paths and counters to stderr."},
    {"SINEW_PROFILE", FIELD(profile), parse_text, "a file on rank 0's host", "",
     "Records the run there, for `sinew worth`."},
    {"SINEW_PROFILE_REPLACE", FIELD(profile_replace), parse_flag, "0, 1", "0",
     "Lets the profile replace a file that exists."},
};

/* What the program has set itself, which counts before the environment. */
static char *overrides[COUNT_OF(table)];

int settings_count(void)
{
    return (int)COUNT_OF(table);
}

static enum setting_type type_of(const struct setting *setting)
{
    if (setting->parse == parse_choice || setting->parse == parse_flag)
        return SETTING_CHOICE;
    if (setting->parse == parse_time || setting->parse == parse_timeout)
        return SETTING_TIME;
    return setting->parse == parse_size ? SETTING_SIZE : SETTING_TEXT;
}

struct setting_facts setting_facts(int index)
{
    const struct setting *setting = &table[index];
    return (struct setting_facts){setting->name, setting->accepts, setting->help, type_of(setting),
                                  .is_live = setting->offset == FIELD(spin_ns)};
}

static const char *or_fallback(const struct setting *setting, const char *text)
{
    return text && text[strspn(text, blanks)] != '\0' ? text : setting->fallback;
}

const char *setting_text(int index)
{
    return or_fallback(&table[index],
                       overrides[index] ? overrides[index] : getenv(table[index].name));
}

static bool parse(const struct setting *setting, const char *text, struct settings *settings)
{
    return setting->parse(setting, text, (char *)settings + setting->offset);
}

bool setting_load(int index, struct settings *settings)
{
    return parse(&table[index], setting_text(index), settings);
}

bool setting_override(int index, const char *text)
{
    struct settings trial;
    if (!parse(&table[index], or_fallback(&table[index], text), &trial))
        return false;
    free(overrides[index]);
    overrides[index] = allocate_text(text, strlen(text));
    return true;
}

uint64_t setting_number(int index, const struct settings *settings)
{
    const struct setting *setting = &table[index];
    const void *value = (const char *)settings + setting->offset;
    if (setting->parse == parse_flag)
        return *(const bool *)value;
    if (setting->parse == parse_choice)
        return (uint64_t) * (const int *)value;
    return *(const uint64_t *)value;
}

bool settings_load(struct settings *settings, struct error *error)
{
    for (int i = 0; i < settings_count(); i++)
        if (!setting_load(i, settings))
            return error_set(error, "%s is \"%.100s\"; it takes %s", table[i].name, setting_text(i),
                             table[i].accepts);
    return true;
}

static bool is_setting(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (strlen(table[i].name) == length && strncmp(table[i].name, name, length) == 0)
            return true;
    return false;
}

void settings_notice_unknown(void)
{
    static const char prefix[] = "SINEW_";
    for (char **variable = environ; variable && *variable; variable++) {
        size_t length = strcspn(*variable, "=");
        if (strncasecmp(*variable, prefix, strlen(prefix)) == 0 && !is_setting(*variable, length))
            notice("%.*s is not a setting and is ignored; `sinew settings` lists them", (int)length,
                   *variable);
    }
}

static const char *describe_unset(const struct setting *setting)
{
    return setting->offset == FIELD(interface) ? "all" : "none";
}

void settings_describe(FILE *out)
{
    fputs("| Setting | Values | Default | Purpose |\n|---|---|---|---|\n", out);
    for (const struct setting *setting = table; setting < table + COUNT_OF(table); setting++)
        fprintf(out, "| `%s` | %s | %s | %s |\n", setting->name, setting->accepts,
                *setting->fallback ? setting->fallback : describe_unset(setting), setting->help);
}
