/* Preloaded, it gives every interface the interrupt coalescing of a network card, which a veth
 * lacks. The setting is kept in the file $MOCK_CARD, where ethtool can change it. */
#include <errno.h>
#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Without generic netlink, ethtool uses the ioctl. */
__attribute__((visibility("default"))) int socket(int domain, int type, int protocol)
{
    if (domain != AF_NETLINK || protocol != NETLINK_GENERIC)
        return (int)syscall(SYS_socket, domain, type, protocol);
    errno = EPROTONOSUPPORT;
    return -1;
}

static int coalesce(struct ethtool_coalesce *setting, const char *path)
{
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (setting->cmd == ETHTOOL_SCOALESCE && write(file, setting, sizeof *setting) < 0)
        abort();
    if (setting->cmd == ETHTOOL_GCOALESCE && read(file, setting, sizeof *setting) <= 0)
        *setting =
            (struct ethtool_coalesce){.rx_coalesce_usecs = 50, .use_adaptive_rx_coalesce = 1};
    return close(file);
}

__attribute__((visibility("default"))) int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    struct ifreq *argument = va_arg(arguments, struct ifreq *);
    va_end(arguments);
    const char *path = getenv("MOCK_CARD");
    struct ethtool_coalesce *setting = request == SIOCETHTOOL ? (void *)argument->ifr_data : NULL;
    if (path && setting && (setting->cmd == ETHTOOL_GCOALESCE || setting->cmd == ETHTOOL_SCOALESCE))
        return coalesce(setting, path);
    return (int)syscall(SYS_ioctl, fd, request, argument);
}
