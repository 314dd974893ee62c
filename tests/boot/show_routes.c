/* Each rank prints its routes to the next one, as "RANK: INTERFACE LOCAL REMOTE MTU". The argument
 * is a selection of interfaces. */
#include "boot/launcher.h"
#include "boot/network.h"

#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void keep(void *hosts, int rank, const void *bytes, size_t length)
{
    memcpy((struct network_host *)hosts + rank, bytes, length);
}

int main(int count, char **arguments)
{
    struct launcher launcher;
    struct network_host here;
    struct error error;
    if (!launcher_open(&launcher, &error) ||
        !network_describe_host(&here, count > 1 ? arguments[1] : "", &error))
        fatal(NULL, "%s", error.text);
    struct network_host *hosts = allocate((size_t)launcher.size, sizeof *hosts);
    if (!launcher_exchange(&launcher, &here, sizeof here, keep, hosts, &error))
        fatal(NULL, "%s", error.text);

    struct network_route routes[NETWORK_MAX_ROUTES];
    const struct network_host *next = &hosts[(launcher.rank + 1) % launcher.size];
    int route_count = network_choose_routes(&here, next, routes, &error);
    if (route_count == 0)
        fatal(NULL, "%s", error.text);
    for (const struct network_route *route = routes; route < routes + route_count; route++) {
        char local[INET6_ADDRSTRLEN];
        char remote[INET6_ADDRSTRLEN];
        char interface[IF_NAMESIZE] = "";
        if_indextoname(route->local.interface_index, interface);
        printf("%d: %s %s %s %d\n", launcher.rank, interface,
               network_address_text(&route->local.address, local),
               network_address_text(&route->remote.address, remote), route->local.mtu);
    }
    free(hosts);
    launcher_close(&launcher);
    return EXIT_SUCCESS;
}
