/* PMI-1's requests for spawning and for names, and the launcher of a process that had none. */
#include "boot/services.h"

#include "boot/hex.h"
#include "boot/launcher_parts.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    REQUEST_SYNTAX_BYTES = 48, /* A line, apart from what the caller gives. */
    TEXT_ROOM_BYTES = PORTABLE_LINE_BYTES - REQUEST_SYNTAX_BYTES,
};

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER; /* One request is in flight at a time. */
static pid_t own_launcher;

static int ask_for_number(struct launcher *launcher, const char *name, const char *field)
{
    struct pmi_message reply;
    struct error ignored;
    int number = -1;
    pthread_mutex_lock(&turn);
    if (launcher_ask(launcher, name, &reply, &ignored, "cmd=get_%s\n", name))
        pmi_parse_integer(pmi_field(&reply, field), 0, INT_MAX, &number);
    pthread_mutex_unlock(&turn);
    return number;
}

int services_program_number(struct launcher *launcher)
{
    return launcher->fd < 0 ? -1 : ask_for_number(launcher, "appnum", "appnum");
}

int services_universe_size(struct launcher *launcher)
{
    return launcher->fd < 0 ? pmi_default_universe(launcher->size)
                            : ask_for_number(launcher, "universe_size", "size");
}

/* This library is ROOT/lib/NAME, and the tool is ROOT/bin/sinew. */
static bool find_tool(char tool[PATH_MAX], struct error *error)
{
    Dl_info library;
    char path[PATH_MAX + sizeof "/../bin/sinew"];
    if (!dladdr(&turn, &library) || !realpath(library.dli_fname, path))
        return error_set(error, "cannot tell where Sinew is installed");
    stpcpy(strrchr(path, '/'), "/../bin/sinew");
    if (!realpath(path, tool) || access(tool, X_OK) != 0)
        return error_set_errno(error, "the installation is incomplete: %.300s", path);
    return true;
}

static int run_own_launcher(char *tool, int socket)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawn(&own_launcher, tool, &actions, &attributes,
                              (char *[]){tool, "adopt", NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static bool ensure_launcher(struct launcher *launcher, struct error *error)
{
    char tool[PATH_MAX];
    int ends[2];
    if (launcher->fd >= 0)
        return true;
    if (!find_tool(tool, error))
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set_errno(error, "cannot start a launcher");
    int failure = run_own_launcher(tool, ends[1]);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        return error_set(error, "cannot run %.300s: %s", tool, strerror(failure));
    }
    launcher->fd = ends[0];
    return launcher_greet(launcher, error);
}

void services_finish(struct launcher *launcher)
{
    if (!own_launcher)
        return;
    if (launcher->fd >= 0)
        shutdown(launcher->fd, SHUT_RDWR);
    TEMP_FAILURE_RETRY(waitpid(own_launcher, NULL, 0));
}

static void write_part(FILE *out, const char *tool, const char *port, const struct spawn_part *part,
                       int index, int count)
{
    const char *const hints[][2] = {
        {PMI_WATCHED_HINT, "1"}, {"host", part->hosts}, {"hostfile", part->hostfile}};
    fprintf(out,
            "mcmd=spawn\nnprocs=%d\nexecname=%s\ntotspawns=%d\nspawnssofar=%d\n"
            "arg1=usher\narg2=%s\narg3=%d\nargcnt=3\npreput_num=0\ninfo_num=%d\n",
            part->size, tool, count, index + 1, port, index,
            1 + !!*part->hosts + !!*part->hostfile);
    for (size_t i = 0, given = 0; i < COUNT_OF(hints); i++) {
        if (!*hints[i][1])
            continue;
        fprintf(out, "info_key_%zu=%s\ninfo_val_%zu=%s\n", given, hints[i][0], given, hints[i][1]);
        given++;
    }
    fputs("endcmd\n", out);
}

static bool check_field(const char *text, struct error *error)
{
    return (strlen(text) <= TEXT_ROOM_BYTES && !strpbrk(text, "\r\n")) ||
           error_set(error, "the launcher takes one line of up to %d bytes, and not \"%.100s\"",
                     TEXT_ROOM_BYTES, text);
}

static bool send_spawn(struct launcher *launcher, const char *port, const struct spawn_part *parts,
                       int count, struct error *error)
{
    char tool[PATH_MAX];
    if (!find_tool(tool, error) || !check_field(tool, error))
        return false;
    for (int i = 0; i < count; i++)
        if (!check_field(parts[i].hosts, error) || !check_field(parts[i].hostfile, error))
            return false;
    char *request;
    size_t bytes;
    FILE *out = open_memstream(&request, &bytes);
    if (!out)
        return error_set_errno(error, "cannot write a request");
    for (int i = 0; i < count; i++)
        write_part(out, tool, port, &parts[i], i, count);
    fclose(out);
    bool is_sent = launcher_send(launcher->fd, request, error);
    free(request);
    return is_sent;
}

bool services_spawn(struct launcher *launcher, const char *port, const struct spawn_part *parts,
                    int count, struct error *error)
{
    struct pmi_message reply;
    pthread_mutex_lock(&turn);
    bool good = ensure_launcher(launcher, error) &&
                send_spawn(launcher, port, parts, count, error) &&
                launcher_receive(launcher, "spawn_result", &reply, error);
    pthread_mutex_unlock(&turn);
    return good;
}

/* Appends " KEY=TEXT". The text is escaped as in a URL, and ends with a dot so that it is never
 * empty. */
static bool append_field(char fields[TEXT_ROOM_BYTES], const char *key, const char *text)
{
    char *end = fields + strlen(fields);
    const char *limit = fields + TEXT_ROOM_BYTES - sizeof "%00.";
    if (end + strlen(key) + strlen(" =") > limit)
        return false;
    end = stpcpy(stpcpy(stpcpy(end, " "), key), "=");
    for (const uint8_t *byte = (const uint8_t *)text; *byte; byte++) {
        if (end > limit)
            return false;
        if (*byte > ' ' && *byte < '~' && !strchr("%=;", *byte)) {
            *end++ = (char)*byte;
        } else {
            *end = '%';
            hex_encode(end + 1, byte, 1);
            end += strlen("%00");
        }
    }
    stpcpy(end, ".");
    return true;
}

static bool unescape(char *value, size_t value_bytes, const char *text, struct error *error)
{
    if (!text || !*text) /* So says Hydra's name server. */
        return error_set(error, "it is not published");
    size_t length = 0;
    for (; text[0] && text[1] && length + 1 < value_bytes; length++) {
        value[length] = *text++;
        if (value[length] == '%' && hex_decode((uint8_t *)&value[length], text, 1))
            text += 2;
    }
    value[length] = '\0';
    return strcmp(text, ".") == 0 || error_set(error, "the launcher has garbled it");
}

/* `given` may be NULL, and so may `found`. */
static bool ask_about_name(struct launcher *launcher, const char *verb, const char *name,
                           const char *given, char *found, size_t found_bytes, struct error *error)
{
    char fields[TEXT_ROOM_BYTES] = "";
    if (!append_field(fields, "service", name) || (given && !append_field(fields, "port", given)))
        return error_set(error, "it is too long for the launcher");
    char result[32];
    snprintf(result, sizeof result, "%s_result", verb);
    struct pmi_message reply;
    pthread_mutex_lock(&turn);
    bool good = ensure_launcher(launcher, error) &&
                launcher_ask(launcher, result, &reply, error, "cmd=%s_name%s\n", verb, fields) &&
                (!found || unescape(found, found_bytes, pmi_field(&reply, "port"), error));
    pthread_mutex_unlock(&turn);
    return good;
}

/* Hydra's name server would keep a second value even as it refused it. */
bool services_publish(struct launcher *launcher, const char *name, const char *value,
                      struct error *error)
{
    char earlier[TEXT_ROOM_BYTES];
    struct error ignored;
    if (services_look_up(launcher, name, earlier, sizeof earlier, &ignored))
        return error_set(error, "it is published already");
    return ask_about_name(launcher, "publish", name, value, NULL, 0, error);
}

/* Hydra reports success even if its name server has no such name. */
bool services_unpublish(struct launcher *launcher, const char *name, struct error *error)
{
    char value[TEXT_ROOM_BYTES];
    return services_look_up(launcher, name, value, sizeof value, error) &&
           ask_about_name(launcher, "unpublish", name, NULL, NULL, 0, error);
}

bool services_look_up(struct launcher *launcher, const char *name, char *value, size_t value_bytes,
                      struct error *error)
{
    return ask_about_name(launcher, "lookup", name, NULL, value, value_bytes, error);
}
