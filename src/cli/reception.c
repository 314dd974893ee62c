/* Arrivals reach the keeper's own thread through a pipe. */
#include "cli/reception.h"

#include "base/clock.h"
#include "boot/release.h"
#include "cli/handover.h"
#include "udp/port.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define CALLER_PATIENCE_NS (10 * SECOND_NS)

enum {
    CLERKS = 4
};

_Static_assert(sizeof(struct arrival) <= PIPE_BUF, "arrivals must not be interleaved");

struct reception {
    const struct plan *plan;
    char directory[PATH_MAX];
    struct port port;
    int arrivals[2];
    pthread_t clerks[CLERKS];
    int clerk_count;
};

static void write_strings(FILE *out, char *const *strings)
{
    for (; strings && *strings; strings++)
        fwrite(*strings, 1, strlen(*strings) + 1, out);
}

static bool give_order(const struct reception *reception, int line, int rank,
                       struct patience patience)
{
    const struct plan *plan = reception->plan;
    const struct seat *seat = &plan->seats[rank];
    const struct program *program = &plan->programs[seat->program];
    char *strings;
    size_t bytes;
    FILE *out = open_memstream(&strings, &bytes);
    if (!out)
        return false;
    fprintf(out, "%s%c%s%c%s%c", reception->directory, '\0',
            program->directory ? program->directory : "", '\0', seat->cores ? seat->cores : "",
            '\0');
    write_strings(out, plan->handover->environment.words);
    write_strings(out, program->variables.words);
    fputc('\0', out);
    write_strings(out, program->arguments.words);
    fclose(out);

    struct order order;
    memset(&order, 0, sizeof order);
    order.size = plan->size;
    order.program_number = seat->program;
    order.universe_size = plan->universe_size;
    order.place = seat->place;
    order.ranks_on_host = plan_host_of(plan, rank)->slots;
    order.has_input = rank == 0 && plan->has_input;
    order.reports_bindings = plan->reports_bindings;
    order.rules = plan->rules;
    order.string_bytes = (uint32_t)bytes;
    struct error ignored;
    bool is_given = line_swap(line, &order, sizeof order, NULL, 0, patience, &ignored) &&
                    line_swap(line, strings, bytes, NULL, 0, patience, &ignored);
    free(strings);
    return is_given;
}

static bool receive(const struct reception *reception, struct arrival *arrival)
{
    struct greeting *greeting = &arrival->greeting;
    struct patience patience = {clock_now_ns() + CALLER_PATIENCE_NS, NULL};
    struct error ignored;
    if (!line_swap(arrival->line, NULL, 0, greeting, sizeof *greeting, patience, &ignored) ||
        greeting->rank < 0 || greeting->rank >= reception->plan->size ||
        greeting->purpose < PURPOSE_STDIN || greeting->purpose > PURPOSE_COMPLAINT)
        return false;
    greeting->release[sizeof greeting->release - 1] = '\0';
    greeting->complaint.text[sizeof greeting->complaint.text - 1] = '\0';
    if (strcmp(greeting->release, release_name) != 0) {
        greeting->purpose = PURPOSE_COMPLAINT;
        error_set(
            &greeting->complaint,
            "%.100s has Sinew %s, and this host has %s; install the same release on every host",
            plan_host_of(reception->plan, greeting->rank)->name, greeting->release, release_name);
    }
    order_tune_line(arrival->line, greeting->purpose);
    return greeting->purpose != PURPOSE_CONTROL ||
           give_order(reception, arrival->line, greeting->rank, patience);
}

static void *run_clerk(void *argument)
{
    const struct reception *reception = argument;
    for (struct arrival arrival = {0};;) {
        struct error error;
        arrival.line = port_accept(&reception->port, (struct patience){NEVER_NS, NULL}, &error);
        if (arrival.line < 0) /* If the port was closed on purpose, nobody reads this. */
            arrival.greeting = (struct greeting){.purpose = PURPOSE_COMPLAINT, .complaint = error};
        if ((arrival.line >= 0 && !receive(reception, &arrival)) ||
            write(reception->arrivals[1], &arrival, sizeof arrival) < 0)
            close(arrival.line);
        if (arrival.line < 0)
            return NULL;
    }
}

static bool open_port(struct reception *reception, struct error *error)
{
    struct network_host here;
    return network_describe_host(&here, "", error) &&
           port_open(&reception->port, &here, reception->plan->handover->settings.ports, error);
}

struct reception *reception_open(const struct plan *plan, struct error *error)
{
    struct reception *reception = allocate(1, sizeof *reception);
    reception->plan = plan;
    char *directory =
        get_current_dir_name(); /* Its links may hold on hosts where targets differ. */
    snprintf(reception->directory, sizeof reception->directory, "%s", directory ? directory : "/");
    free(directory);
    if (!open_port(reception, error)) {
        free(reception);
        return NULL;
    }
    if (pipe2(reception->arrivals, O_CLOEXEC) != 0 ||
        fcntl(reception->arrivals[0], F_SETFL, O_NONBLOCK) != 0)
        fatal(NULL, "cannot make a pipe: %s", strerror(errno));
    for (pthread_t *clerk = reception->clerks; reception->clerk_count < CLERKS; clerk++) {
        if ((errno = pthread_create(clerk, NULL, run_clerk, reception)) != 0) {
            error_set_errno(error, "cannot start a thread");
            reception_close(reception);
            return NULL;
        }
        reception->clerk_count++;
    }
    return reception;
}

const char *reception_port_name(const struct reception *reception)
{
    return reception->port.name;
}

int reception_descriptor(const struct reception *reception)
{
    return reception->arrivals[0];
}

bool reception_next(struct reception *reception, struct arrival *arrival)
{
    return read(reception->arrivals[0], arrival, sizeof *arrival) == sizeof *arrival;
}

void reception_close(struct reception *reception)
{
    shutdown(reception->port.listener, SHUT_RDWR);
    for (struct arrival arrival; reception_next(reception, &arrival);)
        close(arrival.line);
    close(reception->arrivals[0]);
    for (int i = 0; i < reception->clerk_count; i++)
        pthread_join(reception->clerks[i], NULL);
    close(reception->arrivals[1]);
    port_close(&reception->port);
    free(reception);
}
