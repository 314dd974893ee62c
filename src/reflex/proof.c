/* Examines sockets and interfaces. */
#include "reflex/proof.h"

#include <ifaddrs.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_option(int descriptor, int name, int wanted)
{
    int value;
    socklen_t length = sizeof value;
    return getsockopt(descriptor, SOL_SOCKET, name, &value, &length) == 0 && value == wanted;
}

static uint64_t namespace_of(int descriptor)
{
    uint64_t cookie = 0;
    socklen_t length = sizeof cookie;
    getsockopt(descriptor, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &length);
    return cookie;
}

static bool is_in_this_namespace(int descriptor)
{
    int here = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (here < 0)
        return false;
    uint64_t cookie = namespace_of(here);
    close(here);
    return cookie != 0 && cookie == namespace_of(descriptor);
}

bool proof_check_socket(int descriptor, uint16_t *port, struct error *error)
{
    if (!has_option(descriptor, SO_TYPE, SOCK_DGRAM) ||
        !has_option(descriptor, SO_PROTOCOL, IPPROTO_UDP) ||
        !(has_option(descriptor, SO_DOMAIN, AF_INET) ||
          has_option(descriptor, SO_DOMAIN, AF_INET6)))
        return error_set(error, "a descriptor for the reflex is not a UDP socket");
    struct stat status;
    if (fstat(descriptor, &status) != 0 || status.st_uid != geteuid())
        return error_set(error, "a socket for the reflex belongs to another user");
    if (!is_in_this_namespace(descriptor))
        return error_set(error, "a socket for the reflex is in another network namespace");

    /* The port lies in the same place in both families. */
    struct sockaddr_in6 address = {0};
    socklen_t length = sizeof address;
    if (getsockname(descriptor, (struct sockaddr *)&address, &length) != 0 || !address.sin6_port)
        return error_set(error, "a socket for the reflex has no port");
    *port = address.sin6_port;
    return true;
}

static void add_address(struct reflex_addresses *own, const struct sockaddr *address)
{
    if (address->sa_family == AF_INET && own->v4_count < REFLEX_MAX_ADDRESSES)
        own->v4[own->v4_count++] = ((const struct sockaddr_in *)address)->sin_addr.s_addr;
    if (address->sa_family == AF_INET6 && own->v6_count < REFLEX_MAX_ADDRESSES)
        memcpy(own->v6[own->v6_count++], &((const struct sockaddr_in6 *)address)->sin6_addr,
               sizeof *own->v6);
}

/* An address's label is its interface's name, or that followed by a colon. */
static bool is_label_of(const char *label, const char *name)
{
    size_t length = strcspn(label, ":");
    return length == strlen(name) && memcmp(label, name, length) == 0;
}

/* On a tunnel the program would take a packet's contents for its headers. An interface without an
 * address is a port of a bridge or a bond, and carries what is not this host's. */
static bool add_interface(struct reflex_addresses *own, const struct ifaddrs *all,
                          uint32_t interface, struct error *error)
{
    char name[IF_NAMESIZE];
    if (!if_indextoname(interface, name))
        return error_set(error, "there is no interface %u", interface);
    bool is_ethernet = false;
    bool has_address = false;
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        if (!each->ifa_addr || !is_label_of(each->ifa_name, name))
            continue;
        if (each->ifa_addr->sa_family == AF_PACKET) {
            unsigned type = ((const struct sockaddr_ll *)each->ifa_addr)->sll_hatype;
            is_ethernet = type == ARPHRD_ETHER || type == ARPHRD_LOOPBACK;
        } else if (each->ifa_addr->sa_family == AF_INET || each->ifa_addr->sa_family == AF_INET6) {
            has_address = true;
            add_address(own, each->ifa_addr);
        }
    }
    if (!is_ethernet)
        return error_set(error, "%s is not supported, since it is not Ethernet", name);
    return has_address || error_set(error, "%s has no address", name);
}

bool proof_find_addresses(const struct reflex_shape *shape, struct reflex_addresses *own,
                          struct error *error)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return error_set_errno(error, "cannot list the interfaces");
    *own = (struct reflex_addresses){0};
    bool found = true;
    for (uint32_t i = 0; found && i < shape->interface_count; i++)
        found = add_interface(own, all, shape->interfaces[i], error);
    freeifaddrs(all);
    return found;
}
