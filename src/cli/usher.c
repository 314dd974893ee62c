/* `sinew usher`: becomes one process of a spawned job. boot/usher.h describes its part. */
#include "boot/usher.h"

#include "base/clock.h"
#include "boot/pmi.h"
#include "boot/services.h"
#include "cli/commands.h"
#include "udp/port.h"

#include <argz.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static const struct patience endless = {NEVER_NS, NULL};

/* Returns its strings, in a list that ends with NULL; or NULL. */
static char **fetch_order(int line, uint32_t index, struct error *error)
{
    static char *text;
    static char **strings;
    uint32_t bytes;
    if (!line_swap(line, &index, sizeof index, &bytes, sizeof bytes, endless, error))
        return NULL;
    text = allocate((size_t)bytes + 1, 1);
    if (!line_swap(line, NULL, 0, text, bytes, endless, error))
        return NULL;
    strings = allocate(argz_count(text, bytes) + 1, sizeof *strings);
    argz_extract(text, bytes, strings);
    return strings;
}

/* Returns unless the command can be run from `directory`, which may be relative to `base`. */
static void try_directory(const char *base, const char *directory, char **arguments)
{
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s/%s", *directory == '/' ? "" : base, directory,
                          arguments[0]);
    if (length < PATH_MAX && *arguments[0] != '/')
        execvp(path + (*directory == '/'), arguments);
}

/* Returns only if it fails. A host need not have the parent's directory. */
static bool obey(char **order, int line, struct error *error)
{
    const char *base = order[ORDER_PARENT_DIRECTORY];
    if (chdir(base) != 0)
        base = ".";
    if (*order[ORDER_DIRECTORY] && chdir(order[ORDER_DIRECTORY]) != 0)
        return error_set_errno(error, "cannot enter %.300s", order[ORDER_DIRECTORY]);

    char **arguments = order + ORDER_FIELDS;
    for (; **arguments; arguments++)
        putenv(*arguments);
    arguments++;
    char number[16];
    int inherited = fcntl(line, F_DUPFD, FIRST_DESCRIPTOR_PAST_SCRIPTS);
    snprintf(number, sizeof number, "%d", inherited);
    if (inherited < 0 || setenv(USHER_LINE_VARIABLE, number, true) != 0)
        return error_set_errno(error, "cannot pass on the line to the parent");

    setenv("PMI_SPAWNED", "1", true); /* PMIx launchers do not say so. */

    for (char *rest = order[ORDER_PATH], *directory; (directory = strtok_r(rest, ":", &rest));)
        try_directory(base, directory, arguments);
    if (become_program(arguments, error) == STATUS_NOT_FOUND)
        try_directory(base, ".", arguments);
    return false;
}

/* Hydra would take a failing status for the parent's whole run, though the parent may recover. */
static int make_excuse(const char *port, const struct error *cause)
{
    char host[HOST_NAME_MAX + 1] = "";
    char name[USHER_EXCUSE_NAME_BYTES];
    struct error excuse = {""};
    gethostname(host, sizeof host - 1);
    snprintf(name, sizeof name, USHER_EXCUSE_FORMAT, port);
    error_set(&excuse, "a new process on %.63s cannot reach its parent: %.230s", host, cause->text);

    struct launcher launcher;
    struct error ignored;
    if (!launcher_open(&launcher, &ignored) || launcher.fd < 0)
        return complain(EXIT_FAILURE, "%s", excuse.text);
    /* It is refused if another usher has been first. */
    if (!services_publish(&launcher, name, excuse.text, &ignored))
        complain(EXIT_SUCCESS, "%s", excuse.text);
    launcher_close(&launcher);
    return EXIT_SUCCESS;
}

int command_usher(int count, char **arguments)
{
    int index;
    if (count != 3 || !pmi_parse_integer(arguments[2], 0, INT_MAX, &index))
        return complain(STATUS_USAGE, "usher is only for MPI_Comm_spawn to start");
    struct settings settings;
    struct network_host here;
    struct error error;
    if (!settings_load(&settings, &error) ||
        !network_describe_host(&here, settings.interface, &error))
        return make_excuse(arguments[1], &error);
    int line = port_connect(arguments[1], &here, endless, &error);
    if (line < 0)
        return make_excuse(arguments[1], &error);

    /* From here on a failure is the parent's to report. */
    struct error cause = {""};
    char **order = fetch_order(line, (uint32_t)index, &error);
    if (order && !obey(order, line, &cause)) {
        struct error report = {""};
        error_set(&report, "on %.63s: %.400s", here.name, cause.text);
        line_swap(line, &report, sizeof report, NULL, 0, endless, &error);
    }
    return EXIT_SUCCESS;
}
