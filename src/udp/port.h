/* Ports, where processes that share no launcher find each other, and the lines between them. A port
 * is a TCP listener. Its name holds its host's addresses, and a random key that a caller must give.
 * A line is a connected socket, used only until the two can reach each other by the engine. */
#pragma once

#include "base/settings.h"
#include "boot/network.h"

enum {
    PORT_NAME_BYTES = 256
};

/* How a call here waits. */
struct patience {
    uint64_t deadline_ns;    /* Or NEVER_NS. */
    bool (*meanwhile)(void); /* Called every millisecond; or NULL. */
};

struct port {
    int listener;
    uint64_t key;
    char name[PORT_NAME_BYTES]; /* Printable, with no blank or equals sign. */
};

bool port_open(struct port *port, const struct network_host *here, struct port_range range,
               struct error *error);

/* Turns away those who wait to connect, and fails a port_accept on any copy of the listener. */
void port_close(struct port *port);

/* Here and in port_connect, blanks around a name do not count. */
bool port_has_name(const struct port *port, const char *name);

/* The TCP port, or 0 if the name is malformed. */
int port_number_in(const char *name);

/* These two return a line, or -1. A caller that has given up is never accepted. */
int port_accept(const struct port *port, struct patience patience, struct error *error);
int port_connect(const char *name, const struct network_host *here, struct patience patience,
                 struct error *error);

/* Sends and receives at once, exactly so many bytes, on any stream socket. Either may be 0. */
bool line_swap(int line, const void *out, size_t out_bytes, void *in, size_t in_bytes,
               struct patience patience, struct error *error);
