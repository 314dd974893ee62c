/* `sinew login`: what another launcher runs in place of ssh. It runs ssh so that it can neither
 * prompt nor hang, and tells the keeper which host has failed, and why. */
#include "base/clock.h"
#include "cli/commands.h"
#include "cli/handover.h"
#include "cli/lines.h"
#include "cli/order.h"
#include "cli/process.h"
#include "udp/port.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define CROWD_PATIENCE_NS (8 * SECOND_NS)
#define CROWD_PAUSE_NS (100 * MILLISECOND_NS) /* It doubles, since sites ban those who insist. */

enum {
    STATUS_SSH_FAILED = 255,
    QUOTED_BYTES = 240,
    CALLBACK_BYTES = HOST_NAME_MAX + 1,
};

static const char ssh_options[] = "-x -T -oBatchMode=yes -oConnectTimeout=8";

struct login {
    struct host_list users;
    char *host;
    char **words; /* For the host's shell. The launcher has quoted them. */
    struct word_list command;
    bool is_ssh;
};

/* HOST WORD... */
static bool read_arguments(struct login *login, char **arguments, struct error *error)
{
    const char *users = getenv(USERS_VARIABLE), *path = getenv(PATH_VARIABLE);
    if (!arguments[1] || !users)
        return error_set(error, "login is only for `sinew run` to start");
    if (path)
        setenv("PATH", path, true);
    login->host = arguments[1];
    login->words = arguments + 2;
    return host_check_name(login->host, error) && /* A spawn may have named it. */
           lines_of_file("list of users", users, host_list_take_line, &login->users, error);
}

/* The address that this host has on its way to another. Connecting such a socket sends nothing. */
static bool find_address_toward(const char *host, char text[INET_ADDRSTRLEN])
{
    struct addrinfo *found, hints = {.ai_family = AF_INET, .ai_socktype = SOCK_DGRAM};
    if (getaddrinfo(host, "22", &hints, &found) != 0)
        return false;
    struct sockaddr_in own;
    int probe = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool is_found = probe >= 0 && connect(probe, found->ai_addr, found->ai_addrlen) == 0 &&
                    getsockname(probe, (struct sockaddr *)&own, &(socklen_t){sizeof own}) == 0 &&
                    inet_ntop(AF_INET, &own.sin_addr, text, INET_ADDRSTRLEN);
    close(probe);
    freeaddrinfo(found);
    return is_found;
}

/* Where Hydra's proxy is to call back. This host's name may mean nothing there, or 127.0.1.1. */
static void choose_callback(const struct login *login, char text[CALLBACK_BYTES])
{
    if (!find_address_toward(login->host, text) &&
        (login->is_ssh ||
         gethostname(text, CALLBACK_BYTES - 1) != 0)) /* It is an alias of ssh's. */
        snprintf(text, CALLBACK_BYTES, "`printenv SSH_CLIENT | cut -d ' ' -f 1`");
}

/* Comes before the launcher's own words, so that the shell says if Sinew is missing there. */
static bool add_knock(struct word_list *command, const char *callback, struct error *error)
{
    char root[PATH_MAX], quoted[4 * PATH_MAX] = "", *end = quoted;
    if (!find_tree(root, error))
        return false;
    for (const char *letter = root; *letter; letter++)
        end = stpcpy(end, *letter == '\'' ? "'\\''" : (char[]){*letter, '\0'});
    const char *port = getenv(KEEPER_VARIABLE);
    word_list_add(command, "'%s/bin/sinew' knock %d %s || exit;", quoted,
                  port_number_in(port ? port : ""), callback);
    return true;
}

static bool add_words(struct login *login, struct error *error)
{
    char **control = login->words, callback[CALLBACK_BYTES] = "";
    while (*control && strcmp(*control++, "--control-port") != 0)
        continue;
    const char *port = *control ? strrchr(*control, ':') : NULL;
    if (port)
        choose_callback(login, callback);
    if (!add_knock(&login->command, callback, error))
        return false;
    for (char **word = login->words; *word; word++) {
        if (port && word == control)
            word_list_add(&login->command, "%s%s", callback, port);
        else
            word_list_add(&login->command, "%s", *word);
    }
    return true;
}

static bool is_ssh(const struct word_list *command)
{
    return strcmp(basename(command->words[0]), "ssh") == 0;
}

bool login_begin_command(struct word_list *command, const char *agent, const char *user,
                         const char *host, struct error *error)
{
    if (!agent || !word_list_split(command, agent) || command->count == 0)
        return error_set(error, "the command for logging in is empty, or leaves a quote open");
    if (is_ssh(command))
        word_list_split(command, ssh_options);
    if (user)
        word_list_extend(command, (char *[]){"-l", (char *)user, NULL});
    word_list_add(command, "%s", host);
    return true;
}

static bool write_command(struct login *login, struct error *error)
{
    struct word_list *command = &login->command;
    int place = host_list_find(&login->users, login->host);
    const char *user = place >= 0 ? login->users.hosts[place].user : NULL;
    if (!login_begin_command(command, getenv(LOGIN_VARIABLE), user, login->host, error))
        return false;
    login->is_ssh = is_ssh(command);
    return add_words(login, error);
}

/* The end of what the command has printed. Returns its length. */
static ssize_t read_end(int file, char text[QUOTED_BYTES])
{
    off_t start = MAX(lseek(file, 0, SEEK_END) - (QUOTED_BYTES - 1), 0);
    ssize_t length = pread(file, text, QUOTED_BYTES - 1, start);
    text[MAX(length, 0)] = '\0';
    return length;
}

/* The last line that has any text. */
static const char *read_last_line(int file, char text[QUOTED_BYTES])
{
    ssize_t length = read_end(file, text);
    while (length > 0 && (isspace((unsigned char)text[length - 1]) || text[length - 1] == '.'))
        length--;
    text[MAX(length, 0)] = '\0';
    char *line = strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text;
    for (char *letter = line; *letter; letter++)
        *letter = iscntrl((unsigned char)*letter) ? ' ' : *letter;
    return line + (strncmp(line, "sinew: ", strlen("sinew: ")) == 0 ? strlen("sinew: ") : 0);
}

static void explain(const struct login *login, int status, int messages, struct error *error)
{
    char text[QUOTED_BYTES];
    const char *cause = read_last_line(messages, text), *cure = "";
    if (status == STATUS_NOT_FOUND)
        cure = "; Sinew and the launcher must have the same paths on every host";
    else if (strstr(cause, "Host key"))
        cure = "; log in once with ssh, to check its key";
    else if (strstr(cause, "Permission denied"))
        cure = "; ssh must work without a prompt, by a key or an agent";
    if (*cause)
        error_set(error, "%s %.100s: %s%s",
                  status == STATUS_SSH_FAILED ? "cannot log in to" : "the launcher failed on",
                  login->host, cause, cure);
    else
        error_set(error, "the login to %.100s ended with status %d", login->host, status);
}

/* With ten logins under way, sshd hangs up on others before it has said a word. Hydra logs in once
 * for each run of ranks on a host, and other jobs may be starting too. */
static bool was_turned_away(int status, int messages)
{
    char text[QUOTED_BYTES];
    read_end(messages, text);
    return status == STATUS_SSH_FAILED && strstr(text, "_exchange_identification: ");
}

static int run_command(const struct login *login, struct error *error)
{
    uint64_t give_up_ns = clock_now_ns() + CROWD_PATIENCE_NS;
    for (uint64_t pause_ns = CROWD_PAUSE_NS;; pause_ns *= 2) {
        int messages = memfd_create("messages", MFD_CLOEXEC), how = 0;
        struct process_order order = {login->command.words,
                                      .streams = {PROCESS_NO_INPUT, messages, messages}};
        struct error cause;
        pid_t process = process_start(&order, &cause);
        if (process < 0) {
            error_set(error, "cannot log in to %.100s: %.380s", login->host, cause.text);
            return EXIT_FAILURE;
        }
        TEMP_FAILURE_RETRY(waitpid(process, &how, 0));
        int status = status_of_ending(how);
        bool tries_again =
            was_turned_away(status, messages) && clock_now_ns() + pause_ns < give_up_ns;
        explain(login, status, messages, error);
        close(messages);
        if (!tries_again)
            return status;
        struct timespec pause = clock_timespec(pause_ns);
        nanosleep(&pause, NULL);
    }
}

int command_login(int count, char **arguments)
{
    (void)count;
    struct login login = {0};
    struct error error = {""}, ignored;
    int status = read_arguments(&login, arguments, &error) && write_command(&login, &error)
                     ? run_command(&login, &error)
                     : STATUS_USAGE;
    word_list_free(&login.command);
    host_list_free(&login.users);
    if (status == 0)
        return EXIT_SUCCESS;
    int line = order_call_keeper(PURPOSE_COMPLAINT, 0, &error, &ignored);
    /* The keeper hangs up once it has the cause, and only then is the launcher to hear of it. */
    if (line < 0 || read(line, &(char){0}, 1) < 0)
        complain(status, "%s", error.text);
    return status;
}
