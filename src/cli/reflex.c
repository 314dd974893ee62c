/* `sinew reflex`: enables the helper for a host's ordinary users, and tells a user how things
 * stand. */
#include "base/settings.h"
#include "cli/commands.h"
#include "cli/enabling.h"
#include "cli/options.h"
#include "reflex/access.h"

#include <getopt.h>
#include <grp.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OPTION_MEMORY,
    OPTION_PROGRAMS,
    OPTION_GROUP,
    OPTION_HELPER,
    OPTION_HELP,
    OPTIONS,
};

static const struct command_option options[] = {
    {"memory", OPTION_MEMORY, "SIZE", "What one user may pin; at first a quarter of the memory"},
    {"programs", OPTION_PROGRAMS, "COUNT", "How many jobs of one user get the reflex; at first 8"},
    {"group", OPTION_GROUP, "GROUP", "Only its members may use the helper; root means everybody"},
    {"helper", OPTION_HELPER, "FILE", "Another place, which jobs must name in SINEW_REFLEX_HELPER"},
    {"help", OPTION_HELP, NULL, "Print this help"},
    {"h", OPTION_HELP, NULL, "The same"},
    {NULL, 0, NULL, NULL},
};

static const struct command_syntax syntax = {
    "reflex",
    options,
    .usage = "sinew reflex enable [OPTION...]\n"
             "sinew reflex disable [--helper FILE]\n"
             "sinew reflex status [--helper FILE]",
    .about = "As root, `enable` lets this host's ordinary users have the reflex, by giving\n"
             "capabilities to a copy of a small helper. Run it again after an upgrade; the limits\n"
             "stay. `disable` removes the copy. `status` tells whether this user has the reflex.",
};

static bool read_memory(const char *text, struct enabling *enabling, struct error *error)
{
    uint64_t bytes = 0;
    if (!settings_parse_size(text, &bytes) || bytes < 8 * MIB)
        return error_set(error, "--memory is \"%.100s\"; it takes a size of at least 8M", text);
    enabling->memory_bytes = (int64_t)bytes;
    return true;
}

static bool read_programs(const char *text, struct enabling *enabling, struct error *error)
{
    char *end;
    enabling->programs = strtol(text, &end, 10);
    return (*end == '\0' && enabling->programs >= 1 && enabling->programs <= STAMP_MOST_PROGRAMS) ||
           error_set(error, "--programs is \"%.100s\"; it takes 1 to %d", text,
                     STAMP_MOST_PROGRAMS);
}

static bool read_group(const char *text, struct enabling *enabling, struct error *error)
{
    const struct group *group = getgrnam(text);
    char *end;
    long long number = strtoll(text, &end, 10);
    if (!group && (end == text || *end != '\0' || number < 0 || number >= (gid_t)-1))
        return error_set(error, "--group is \"%.100s\"; there is no such group", text);
    enabling->group = group ? group->gr_gid : (gid_t)number;
    return true;
}

static void describe(const char *helper, const struct enabling *enabling)
{
    printf("Enabled %s for ", helper);
    if (enabling->group)
        printf("the members of group %u", enabling->group);
    else
        fputs("all users", stdout);
    printf(". Each may attach %" PRId64 " programs and pin ", enabling->programs);
    if (enabling->memory_bytes)
        printf("%" PRId64 " MiB.\n", enabling->memory_bytes / (int64_t)MIB);
    else
        puts("a quarter of the memory.");
}

static int require_root(const char *verb)
{
    return complain(EXIT_FAILURE, "only root can %s the reflex's helper; use sudo", verb);
}

static int enable(const char *helper, const char **values)
{
    struct enabling enabling = {-1, -1, (gid_t)-1};
    struct error error;
    if ((values[OPTION_MEMORY] && !read_memory(values[OPTION_MEMORY], &enabling, &error)) ||
        (values[OPTION_PROGRAMS] && !read_programs(values[OPTION_PROGRAMS], &enabling, &error)) ||
        (values[OPTION_GROUP] && !read_group(values[OPTION_GROUP], &enabling, &error)))
        return complain(STATUS_USAGE, "%s", error.text);
    if (geteuid() != 0)
        return require_root("enable");
    char tree[PATH_MAX];
    char source[PATH_MAX + sizeof REFLEX_HELPER_IN_TREE];
    if (!find_tree(tree, &error))
        return complain(EXIT_FAILURE, "%s", error.text);
    snprintf(source, sizeof source, "%s/" REFLEX_HELPER_IN_TREE, tree);
    if (!helper_enable(source, helper, &enabling, &error))
        return complain(EXIT_FAILURE, "%s", error.text);
    describe(helper, &enabling);
    return EXIT_SUCCESS;
}

static int disable(const char *helper)
{
    struct error error;
    if (geteuid() != 0)
        return require_root("disable");
    if (!helper_disable(helper, &error))
        return complain(EXIT_FAILURE, "%s", error.text);
    printf("There is no %s now. Jobs that are running keep their reflex.\n", helper);
    return EXIT_SUCCESS;
}

static int print_status(const char *helper)
{
    struct settings settings;
    struct error error;
    if (!settings_load(&settings, &error))
        return complain(STATUS_USAGE, "%s", error.text);
    struct reflex_access access = reflex_check_access(helper ? helper : settings.reflex_helper);
    if (access.means == REFLEX_BY_PRIVILEGE)
        puts("The reflex is available: this user needs no helper.");
    else if (access.means == REFLEX_BY_HELPER)
        printf("The reflex is available through the helper: %s.\n", access.detail.text);
    else
        printf("The reflex is unavailable: %s.\n", access.detail.text);
    return access.means == REFLEX_UNAVAILABLE ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_reflex(int count, char **arguments)
{
    const char *values[OPTIONS] = {0};
    struct error error;
    if (!options_parse(&syntax, count, arguments, values, &error))
        return complain(STATUS_USAGE, "%s", error.text);
    if (values[OPTION_HELP]) {
        options_print_help(&syntax);
        return EXIT_SUCCESS;
    }
    const char *verb = optind == count - 1 ? arguments[optind] : "";
    const char *helper = values[OPTION_HELPER] ? values[OPTION_HELPER] : REFLEX_HELPER_ENABLED;
    if (strcmp(verb, "enable") == 0)
        return enable(helper, values);
    if (strcmp(verb, "disable") != 0 && strcmp(verb, "status") != 0)
        return complain(STATUS_USAGE, "reflex takes one of enable, disable and status");
    if (values[OPTION_MEMORY] || values[OPTION_PROGRAMS] || values[OPTION_GROUP])
        return complain(STATUS_USAGE, "only `sinew reflex enable` sets limits");
    return strcmp(verb, "disable") == 0 ? disable(helper) : print_status(values[OPTION_HELPER]);
}
