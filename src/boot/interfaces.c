/* Asks the kernel who this host is and which addresses it has. */
#include "boot/interfaces.h"

#include "boot/hex.h"
#include "boot/pmi.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ADDRESS_BITS = 128,
    IPV4_BITS = 32,
    SELECTOR_BYTES = 64,
    MEGABITS_PER_SPEED_UNIT = 100,
};

static const char separators[] = ", \t\r\n";

/* An address of an interface that is up. */
struct candidate {
    struct network_address address;
    char interface[IF_NAMESIZE];
    bool is_loopback;
    bool is_bridge;
};

/* How likely an address is to reach other hosts, which decides who stays when there are too many.
 */
enum promise {
    PROMISE_DEFAULT_ROUTE,
    PROMISE_WIRE,
    PROMISE_TUNNEL,
    PROMISE_BRIDGE, /* Most serve only this host's containers or virtual machines. */
    PROMISE_ALIAS,  /* Alone in its subnet, as the address of a service is. */
    PROMISES
};

struct candidates {
    struct candidate *items;
    size_t count;
};

const char *network_address_text(const struct in6_addr *address, char text[INET6_ADDRSTRLEN])
{
    if (IN6_IS_ADDR_V4MAPPED(address))
        return inet_ntop(AF_INET, &address->s6_addr32[3], text, INET6_ADDRSTRLEN);
    return inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
}

static struct in6_addr map_ipv4(struct in_addr address)
{
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), address.s_addr}};
}

static void read_address(const struct ifaddrs *entry, struct network_address *address)
{
    int bits = 0;
    if (entry->ifa_addr->sa_family == AF_INET) {
        address->address = map_ipv4(((const struct sockaddr_in *)entry->ifa_addr)->sin_addr);
        bits =
            ADDRESS_BITS - IPV4_BITS +
            __builtin_popcount(((const struct sockaddr_in *)entry->ifa_netmask)->sin_addr.s_addr);
    } else {
        address->address = ((const struct sockaddr_in6 *)entry->ifa_addr)->sin6_addr;
        const struct in6_addr *mask = &((const struct sockaddr_in6 *)entry->ifa_netmask)->sin6_addr;
        for (size_t i = 0; i < sizeof *mask; i++)
            bits += __builtin_popcount(mask->s6_addr[i]);
    }
    address->prefix_bits = (uint8_t)bits;
}

bool interfaces_ask_driver(int probe, const char *interface, void *command)
{
    struct ifreq request = {.ifr_data = command};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", interface);
    return ioctl(probe, SIOCETHTOOL, &request) == 0;
}

/* Only the driver can tell a tunnel that carries Ethernet frames from a network card. */
static void read_driver(int probe, struct candidate *candidate)
{
    static const char *const tunnels[] = {"tun", "vxlan", "geneve"};
    struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};
    if (interfaces_ask_driver(probe, candidate->interface, &driver)) {
        candidate->is_bridge = strcmp(driver.driver, "bridge") == 0;
        for (size_t i = 0; i < COUNT_OF(tunnels); i++)
            candidate->address.is_tunnel |= strcmp(driver.driver, tunnels[i]) == 0;
    }
    struct ethtool_cmd link = {.cmd = ETHTOOL_GSET};
    if (!interfaces_ask_driver(probe, candidate->interface, &link))
        return;
    uint32_t megabits = (uint32_t)link.speed_hi << 16 | link.speed;
    if (megabits != (uint32_t)SPEED_UNKNOWN)
        candidate->address.speed = (uint16_t)MIN(megabits / MEGABITS_PER_SPEED_UNIT, UINT16_MAX);
}

/* Fails if the interface has gone meanwhile. */
static bool read_link(int probe, const char *interface, struct network_address *address)
{
    struct ifreq request = {0};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", interface);
    if (ioctl(probe, SIOCGIFINDEX, &request) != 0)
        return false;
    address->interface_index = (uint32_t)request.ifr_ifindex;
    if (ioctl(probe, SIOCGIFMTU, &request) != 0)
        return false;
    address->mtu = (uint16_t)MIN(request.ifr_mtu, UINT16_MAX);
    if (ioctl(probe, SIOCGIFHWADDR, &request) != 0)
        return false;
    unsigned type = request.ifr_hwaddr.sa_family;
    address->is_ethernet = type == ARPHRD_ETHER || type == ARPHRD_LOOPBACK;
    address->is_tunnel = !address->is_ethernet && type != ARPHRD_INFINIBAND;
    return true;
}

/* Every interface has an IPv6 link-local address, so one says nothing of who can reach whom. */
static bool is_usable(const struct ifaddrs *entry)
{
    if (!entry->ifa_addr || !entry->ifa_netmask || !(entry->ifa_flags & IFF_RUNNING))
        return false;
    if (entry->ifa_addr->sa_family == AF_INET6)
        return !IN6_IS_ADDR_LINKLOCAL(&((const struct sockaddr_in6 *)entry->ifa_addr)->sin6_addr);
    return entry->ifa_addr->sa_family == AF_INET;
}

/* The kernel lists every IPv4 address before any IPv6 one. The caller frees the items. */
static bool list_candidates(struct candidates *list, struct error *error)
{
    struct ifaddrs *entries;
    *list = (struct candidates){0};
    int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe < 0 || getifaddrs(&entries) != 0) {
        error_set_errno(error, "cannot list the network interfaces");
        close(probe);
        return false;
    }
    size_t capacity = 0;
    for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next)
        capacity++;
    list->items = allocate(capacity, sizeof *list->items);

    for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next) {
        struct candidate *candidate = &list->items[list->count];
        if (!is_usable(entry) || !read_link(probe, entry->ifa_name, &candidate->address))
            continue;
        read_address(entry, &candidate->address);
        snprintf(candidate->interface, sizeof candidate->interface, "%s", entry->ifa_name);
        candidate->is_loopback = entry->ifa_flags & IFF_LOOPBACK;
        if (!candidate->is_loopback)
            read_driver(probe, candidate);
        list->count++;
    }
    freeifaddrs(entries);
    close(probe);
    return true;
}

bool interfaces_find_loopback(struct network_address *loopback, struct error *error)
{
    struct candidates list;
    if (!list_candidates(&list, error))
        return false;
    size_t i = 0;
    while (i < list.count && !list.items[i].is_loopback)
        i++;
    if (i < list.count)
        *loopback = list.items[i].address;
    free(list.items);
    return i < list.count ||
           error_set(error, "the loopback interface is down; raise it with `ip link set lo up`");
}

/* Reads ADDRESS or ADDRESS/BITS. */
static bool parse_subnet(const char *text, struct in6_addr *subnet, int *bits)
{
    char address[SELECTOR_BYTES];
    size_t length = strcspn(text, "/");
    snprintf(address, sizeof address, "%.*s", (int)length, text);

    struct in_addr ipv4;
    int width = ADDRESS_BITS;
    if (inet_pton(AF_INET, address, &ipv4) == 1) {
        *subnet = map_ipv4(ipv4);
        width = IPV4_BITS;
    } else if (inet_pton(AF_INET6, address, subnet) != 1) {
        return false;
    }
    *bits = width;
    if (text[length] && !pmi_parse_integer(text + length + 1, 0, width, bits))
        return false;
    *bits += ADDRESS_BITS - width;
    return true;
}

/* Marks the candidates that one name or subnet selects. Fails if it is neither. */
static bool mark_selected(const struct candidates *list, const char *selector, bool *selected)
{
    struct in6_addr subnet;
    int bits;
    bool is_subnet = parse_subnet(selector, &subnet, &bits);
    if (!is_subnet && (strchr(selector, '/') || strlen(selector) >= IF_NAMESIZE))
        return false;
    for (size_t i = 0; i < list->count; i++) {
        const struct in6_addr *address = &list->items[i].address.address;
        if (is_subnet)
            selected[i] |= IN6_IS_ADDR_V4MAPPED(address) == IN6_IS_ADDR_V4MAPPED(&subnet) &&
                           addresses_share_prefix(address, &subnet, (unsigned)bits);
        else
            selected[i] |= strcmp(list->items[i].interface, selector) == 0;
    }
    return true;
}

static bool explain_no_match(const struct candidates *list, const char *selection,
                             struct error *error)
{
    char have[320] = "";
    for (size_t i = 0, used = 0; i < list->count && used < sizeof have; i++) {
        char text[INET6_ADDRSTRLEN];
        used += (size_t)snprintf(have + used, sizeof have - used, "%s%s %s", i ? ", " : "",
                                 list->items[i].interface,
                                 network_address_text(&list->items[i].address.address, text));
    }
    return error_set(error,
                     "SINEW_INTERFACE is \"%.100s\", which matches no interface that is up and has "
                     "an address; this host has %s",
                     selection, *have ? have : "none");
}

/* One selector that matches is enough, since the hosts of a job may name interfaces differently. */
static bool apply_selection(struct candidates *list, const char *selection, struct error *error)
{
    if (!selection || selection[strspn(selection, " \t\r\n")] == '\0')
        return true;
    bool *selected = allocate(list->count, sizeof *selected);
    bool good = true;
    for (const char *next = selection + strspn(selection, separators); good && *next;) {
        char selector[SELECTOR_BYTES];
        size_t length = strcspn(next, separators);
        snprintf(selector, sizeof selector, "%.*s", (int)length, next);
        if (length >= sizeof selector || !mark_selected(list, selector, selected))
            good = error_set(error,
                             "SINEW_INTERFACE holds \"%s\"; it takes interface names or subnets, "
                             "such as eth0,10.1.0.0/16",
                             selector);
        next += length + strspn(next + length, separators);
    }
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (selected[i])
            list->items[kept++] = list->items[i];
    free(selected);
    if (good && kept == 0)
        return explain_no_match(list, selection, error);
    list->count = kept;
    return good;
}

/* Finds the interface of the first default route in a table of /proc/net. `pattern` reads an
 * interface's name from a line, and only from that of a default route. */
static void find_default_interface(const char *table, const char *pattern, char *interface)
{
    char line[256];
    int matched = 0;
    FILE *file = fopen(table, "re");
    while (file && !matched && fgets(line, sizeof line, file))
        sscanf(line, pattern, interface, &matched);
    if (!matched)
        *interface = '\0';
    if (file)
        fclose(file);
}

/* A second address in one interface's subnet (a temporary IPv6 one, say) opens no new route. */
static void add_address(struct network_host *host, const struct network_address *address)
{
    for (uint32_t i = 0; i < host->address_count; i++)
        if (host->addresses[i].interface_index == address->interface_index &&
            addresses_share_prefix(&host->addresses[i].address, &address->address,
                                   address->prefix_bits))
            return;
    if (host->address_count < NETWORK_MAX_ADDRESSES)
        host->addresses[host->address_count++] = *address;
    else if (host->omitted_count < UINT16_MAX)
        host->omitted_count++;
}

static enum promise find_promise(const struct candidates *list, const struct candidate *item,
                                 const char *default_interface)
{
    bool is_alias = item->address.prefix_bits == ADDRESS_BITS && item > list->items &&
                    item[-1].address.interface_index == item->address.interface_index;
    if (is_alias)
        return PROMISE_ALIAS;
    if (strcmp(item->interface, default_interface) == 0)
        return PROMISE_DEFAULT_ROUTE;
    if (item->address.is_tunnel)
        return PROMISE_TUNNEL;
    return item->is_bridge ? PROMISE_BRIDGE : PROMISE_WIRE;
}

static void add_addresses(struct network_host *host, const struct candidates *list)
{
    char ipv4_default[IF_NAMESIZE];
    char ipv6_default[IF_NAMESIZE];
    find_default_interface("/proc/thread-self/net/route", "%15s 00000000%n", ipv4_default);
    find_default_interface("/proc/thread-self/net/ipv6_route",
                           "%*s 00 %*s %*s %*s %*s %*s %*s %*s %15s%n", ipv6_default);
    for (enum promise promise = 0; promise < PROMISES; promise++) {
        for (const struct candidate *item = list->items; item < list->items + list->count; item++) {
            bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&item->address.address);
            if (!item->is_loopback &&
                find_promise(list, item, is_ipv4 ? ipv4_default : ipv6_default) == promise)
                add_address(host, &item->address);
        }
    }
}

/* The roots of two containers may be different users of the machine. */
static uint64_t find_outer_user(void)
{
    uint64_t user = geteuid();
    char line[64];
    FILE *file = fopen("/proc/self/uid_map", "re");
    while (file && fgets(line, sizeof line, file)) {
        char *rest;
        uint64_t inner = strtoull(line, &rest, 10);
        uint64_t outer = strtoull(rest, &rest, 10);
        if (user - inner < strtoull(rest, NULL, 10)) {
            user += outer - inner;
            break;
        }
    }
    if (file)
        fclose(file);
    return user;
}

static bool read_identity(struct host_identity *identity, struct error *error)
{
    static const char boot_path[] = "/proc/sys/kernel/random/boot_id";
    static const char namespace_path[] = "/proc/thread-self/ns/net";
    FILE *file = fopen(boot_path, "re");
    if (!file)
        return error_set_errno(error, "cannot read %s", boot_path);
    char digits[2 * sizeof identity->boot_id + 1] = "";
    for (size_t count = 0; count < sizeof digits - 1;) {
        int character = fgetc(file);
        if (character != '-')
            digits[count++] = (char)character;
    }
    fclose(file);
    if (!hex_decode(identity->boot_id, digits, sizeof identity->boot_id))
        return error_set(error, "%s does not hold a UUID", boot_path);

    struct stat status;
    if (stat(namespace_path, &status) != 0)
        return error_set_errno(error, "cannot read %s", namespace_path);
    identity->network_namespace = status.st_ino;
    identity->user = find_outer_user();
    return true;
}

bool network_describe_host(struct network_host *host, const char *selection, struct error *error)
{
    memset(host, 0, sizeof *host);
    gethostname(host->name, sizeof host->name - 1);
    struct candidates list;
    if (!read_identity(&host->identity, error) || !list_candidates(&list, error))
        return false;
    bool good = apply_selection(&list, selection, error);
    if (good)
        add_addresses(host, &list);
    free(list.items);
    return good;
}
