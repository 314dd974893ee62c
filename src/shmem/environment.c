/* Reads and describes the SHMEM_ variables. */
#include "shmem/environment.h"

#include "shmem/api.h"

#include <ctype.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_HEAP_BYTES ((size_t)1 << ADDRESS_OFFSET_BITS)

enum variable {
    VERSION,
    INFO,
    DEBUG,
    SYMMETRIC_SIZE,
    VARIABLES
};

static const struct {
    const char *name;
    const char *old_name;
    const char *help;
} variables[VARIABLES] = {
    [VERSION] = {"SHMEM_VERSION", "SMA_VERSION", "Any value prints the library's version."},
    [INFO] = {"SHMEM_INFO", "SMA_INFO", "Any value prints this text."},
    [DEBUG] = {"SHMEM_DEBUG", "SMA_DEBUG",
               "Any value prints each PE's layout, and why an allocation fails."},
    [SYMMETRIC_SIZE] = {"SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE",
                        "The most that each PE's heap may hold, such as 512m or 1.5g."},
};

/* Which of its two names counts. */
static const char *name_of(enum variable variable)
{
    bool only_old = !getenv(variables[variable].name) && getenv(variables[variable].old_name);
    return only_old ? variables[variable].old_name : variables[variable].name;
}

static const char *value_of(enum variable variable)
{
    return getenv(name_of(variable));
}

/* The standard's form: a number, then perhaps one multiplier, after which anything is ignored. */
static bool parse_size(const char *text, size_t *bytes)
{
    static const char multipliers[] = "kmgt";
    char *end;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* The program's may have a comma. */
    double value = strtod_l(text, &end, plain);
    freelocale(plain);
    if (end == text)
        return false;
    end += strspn(end, " \t");
    if (*end != '\0') {
        const char *multiplier = strchr(multipliers, tolower((unsigned char)*end));
        if (!multiplier)
            return false;
        for (const char *step = multipliers; step <= multiplier; step++)
            value *= (double)KIB;
    }
    if (!(value >= 0 && value <= (double)LARGEST_HEAP_BYTES))
        return false;
    *bytes = (size_t)value;
    *bytes += (double)*bytes < value;
    return true;
}

bool environment_load(struct environment *environment, struct error *error)
{
    *environment = (struct environment){
        .version = value_of(VERSION), .info = value_of(INFO), .debug = value_of(DEBUG)};
    const char *size = value_of(SYMMETRIC_SIZE);
    if (size && *size && !parse_size(size, &environment->symmetric_bytes))
        return error_set(error,
                         "%s is \"%.100s\"; it takes a size such as 512m or 1.5g, up to %zut",
                         name_of(SYMMETRIC_SIZE), size, LARGEST_HEAP_BYTES / (KIB * GIB));
    return true;
}

void environment_report(const struct environment *environment, size_t heap_bytes)
{
    if (environment->version || environment->info)
        printf("%s %s, OpenSHMEM %d.%d\n", SHMEM_VENDOR_STRING, SINEW_VERSION, SHMEM_MAJOR_VERSION,
               SHMEM_MINOR_VERSION);
    if (environment->info) {
        for (enum variable variable = 0; variable < VARIABLES; variable++) {
            const char *value = value_of(variable);
            printf("  %-20s  %-8s  %s\n", variables[variable].name, value ? value : "unset",
                   variables[variable].help);
        }
        printf("The heap may hold %zu bytes. `sinew settings` lists Sinew's own variables.\n",
               heap_bytes);
    }
    if (environment->version || environment->info)
        fflush(stdout);
}
