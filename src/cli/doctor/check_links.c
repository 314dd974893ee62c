/* Checks this host's interfaces and sockets. */
#include "cli/doctor/checkup.h"

#include "boot/interfaces.h"
#include "cli/quantity.h"

#include <glob.h>
#include <linux/ethtool.h>
#include <net/if.h>
#include <unistd.h>

enum {
    /* Less than this is under the latency of the stack itself. */
    TOLERATED_COALESCING_US = 5,
    MOST_STACKED_DEVICES = 4, /* A bridge on a VLAN on a bond on cards. */
    MAPPED_PREFIX_BITS = 96,
    SPEED_UNITS_PER_GIGABIT = 10,
};

struct phrase subnet_of(const struct network_address *address)
{
    struct in6_addr subnet = address->address;
    for (unsigned bit = address->prefix_bits; bit < 8 * sizeof subnet; bit++)
        subnet.s6_addr[bit / 8] &= (uint8_t) ~(0x80U >> bit % 8);
    char text[INET6_ADDRSTRLEN];
    return phrase("%s/%d", network_address_text(&subnet, text),
                  address->prefix_bits - (IN6_IS_ADDR_V4MAPPED(&subnet) ? MAPPED_PREFIX_BITS : 0));
}

struct inspection {
    json_t *chart;
    int probe;
    json_t *cards; /* By name: how each coalesces. */
};

static void advise_on_coalescing(json_t *chart, const char *card,
                                 const struct ethtool_coalesce *setting)
{
    bool is_adaptive = setting->use_adaptive_rx_coalesce;
    struct phrase text = phrase("%s holds back its interrupts for ", card);
    if (is_adaptive)
        phrase_add(&text, "a time that grows with the traffic");
    else
        phrase_add(&text, "up to %u us", setting->rx_coalesce_usecs);
    chart_add_finding(
        chart,
        (struct finding){SLOWS_JOBS, "interrupts", text.text,
                         "Each small message between hosts can be late by that much.",
                         "Have it interrupt at once, which costs more CPU time in bulk transfers:",
                         phrase("sudo ethtool -C %s %srx-usecs 0", phrase_quoted(card).text,
                                is_adaptive ? "adaptive-rx off " : "")
                             .text});
}

/* The setting is a card's, which may lie under a bond, a VLAN or a bridge. */
static void check_coalescing(struct inspection *inspection, const char *interface, int depth)
{
    struct ethtool_coalesce setting = {.cmd = ETHTOOL_GCOALESCE};
    if (json_object_get(inspection->cards, interface))
        return;
    if (interfaces_ask_driver(inspection->probe, interface, &setting)) {
        json_object_set_new(inspection->cards, interface,
                            setting.use_adaptive_rx_coalesce
                                ? json_string("adaptive")
                                : json_sprintf("%u us", setting.rx_coalesce_usecs));
        if (setting.use_adaptive_rx_coalesce || setting.rx_coalesce_usecs > TOLERATED_COALESCING_US)
            advise_on_coalescing(inspection->chart, interface, &setting);
        return;
    }
    glob_t lower;
    if (depth == MOST_STACKED_DEVICES ||
        glob(phrase("/sys/class/net/%s/lower_*", interface).text, 0, NULL, &lower) != 0)
        return;
    for (size_t i = 0; i < lower.gl_pathc; i++)
        check_coalescing(inspection, basename(lower.gl_pathv[i]) + strlen("lower_"), depth + 1);
    globfree(&lower);
}

static void check_interfaces(json_t *chart, const struct network_host *here)
{
    struct inspection inspection = {chart, socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0),
                                    json_object()};
    struct phrase list = {""};
    for (const struct network_address *address = here->addresses;
         address < here->addresses + here->address_count; address++) {
        char name[IF_NAMESIZE] = "?";
        if_indextoname(address->interface_index, name);
        phrase_join(&list, "; ",
                    phrase("%s in %s, MTU %u", name, subnet_of(address).text, address->mtu).text);
        if (address->is_tunnel)
            phrase_add(&list, ", a tunnel");
        else if (address->speed)
            phrase_add(&list, ", %g Gb/s", (double)address->speed / SPEED_UNITS_PER_GIGABIT);
        check_coalescing(&inspection, name, 0);
    }
    chart_add_fact(chart, "Interfaces", *list.text ? list.text : "only loopback");

    list = (struct phrase){""};
    for (void *card = json_object_iter(inspection.cards); card;
         card = json_object_iter_next(inspection.cards, card))
        phrase_join(&list, "; ",
                    phrase("%s %s", json_object_iter_key(card),
                           json_string_value(json_object_iter_value(card)))
                        .text);
    chart_add_fact(chart, "Interrupt coalescing", *list.text ? list.text : "none reported");
    json_decref(inspection.cards);
    close(inspection.probe);
}

/* The kernel reports twice what it was asked for. */
static int buffer_bytes(const struct sockets *sockets, int option)
{
    int bytes = 0;
    getsockopt(sockets->descriptors[0], SOL_SOCKET, option, &bytes, &(socklen_t){sizeof bytes});
    return bytes / 2;
}

static void check_buffers(json_t *chart, const struct sockets *sockets)
{
    const double example_round_trip_seconds = 100e-6;
    int receiving = buffer_bytes(sockets, SO_RCVBUF);
    int sending = buffer_bytes(sockets, SO_SNDBUF);
    chart_add_fact(
        chart, "Socket buffers",
        phrase("%s to receive, %s to send", show_bytes(receiving).text, show_bytes(sending).text)
            .text);
    if (MIN(receiving, sending) >= SOCKET_WANTED_BUFFER_BYTES)
        return;
    struct phrase command = {"sudo sysctl -w"};
    if (receiving < SOCKET_WANTED_BUFFER_BYTES)
        phrase_add(&command, " net.core.rmem_max=%d", SOCKET_WANTED_BUFFER_BYTES);
    if (sending < SOCKET_WANTED_BUFFER_BYTES)
        phrase_add(&command, " net.core.wmem_max=%d", SOCKET_WANTED_BUFFER_BYTES);
    struct phrase cost = {"A sender stops more often to let its interface catch up."};
    if (receiving < SOCKET_WANTED_BUFFER_BYTES)
        cost = phrase("No more than %s can be on its way to a rank. With a round trip of %s, that "
                      "limits it to %s.",
                      show_bytes(receiving).text, show_seconds(example_round_trip_seconds).text,
                      show_bandwidth(receiving / example_round_trip_seconds).text);
    chart_add_finding(
        chart, (struct finding){
                   SLOWS_JOBS, "socket buffers",
                   phrase("the kernel limits a socket's buffer to %s, where Sinew asks "
                          "for %s",
                          show_bytes(MIN(receiving, sending)).text,
                          show_bytes(SOCKET_WANTED_BUFFER_BYTES).text)
                       .text,
                   cost.text, "Raise the limit, and keep it in /etc/sysctl.d:", command.text});
}

void check_links(json_t *chart, const struct network_host *here, const struct sockets *sockets)
{
    check_interfaces(chart, here);
    check_buffers(chart, sockets);
}
