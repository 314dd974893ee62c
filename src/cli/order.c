/* Makes the lines between the keeper and those who work for it. */
#include "cli/order.h"

#include "base/clock.h"
#include "boot/release.h"
#include "udp/port.h"
#include "udp/sockets.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CALL_PATIENCE_NS (20 * SECOND_NS)

enum {
    MAX_KEEPIDLE_SECONDS = 32767
};

void order_tune_line(int line, enum purpose purpose)
{
    struct settings settings;
    struct error ignored; /* Each rank reports it. */
    fcntl(line, F_SETFL, 0);
    if (purpose != PURPOSE_CONTROL)
        socket_set_option(line, SOL_SOCKET, SO_KEEPALIVE, 0);
    else if (settings_load(&settings, &ignored))
        socket_set_option(line, IPPROTO_TCP, TCP_KEEPIDLE,
                          (int)MIN(settings.peer_timeout_ns / SECOND_NS, MAX_KEEPIDLE_SECONDS));
}

int order_call_keeper(enum purpose purpose, int rank, const struct error *complaint,
                      struct error *error)
{
    static struct network_host here;
    const char *port = getenv(KEEPER_VARIABLE);
    if (!*here.name && !network_describe_host(&here, "", error))
        return -1;
    struct patience patience = {clock_now_ns() + CALL_PATIENCE_NS, NULL};
    int line = port_connect(port ? port : "", &here, patience, error);
    if (line < 0)
        return -1;
    struct greeting greeting = {.purpose = purpose, .rank = rank};
    snprintf(greeting.release, sizeof greeting.release, "%s", release_name);
    if (complaint)
        greeting.complaint = *complaint;
    order_tune_line(line, purpose);
    if (line_swap(line, &greeting, sizeof greeting, NULL, 0, patience, error))
        return line;
    close(line);
    return -1;
}
