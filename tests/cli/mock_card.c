/* Preloaded, it gives every interface the interrupt coalescing of a network card, which a veth
 * lacks. The setting is kept in the file $MOCK_CARD, where ethtool can change it. It also limits
 * socket buffers by /proc/sys/net/core, which a test may cover, as the kernel does for a user. */
#include <errno.h>
#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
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

static int read_limit(const char *path)
{
    char text[32] = "";
    FILE *file = fopen(path, "re");
    if (!file || !fgets(text, sizeof text, file))
        abort();
    fclose(file);
    return (int)strtol(text, NULL, 10);
}

__attribute__((visibility("default"))) int setsockopt(int fd, int level, int optname,
                                                      const void *optval, socklen_t optlen)
{
    int limit;
    if (level == SOL_SOCKET && (optname == SO_RCVBUFFORCE || optname == SO_SNDBUFFORCE)) {
        limit = read_limit(optname == SO_RCVBUFFORCE ? "/proc/sys/net/core/rmem_max"
                                                     : "/proc/sys/net/core/wmem_max");
        optval = limit < *(const int *)optval ? &limit : optval;
    }
    return (int)syscall(SYS_setsockopt, fd, level, optname, optval, optlen);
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
