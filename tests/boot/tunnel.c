/* A VPN for test hosts: makes the devices tun0 and tun1, and passes packets between them. It
 * returns when they exist, and goes on in the background until its set of hosts ends. */
#include <err.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

int main(void)
{
    struct pollfd ends[2];
    for (int i = 0; i < 2; i++) {
        struct ifreq request = {.ifr_flags = IFF_TUN | IFF_NO_PI};
        snprintf(request.ifr_name, sizeof request.ifr_name, "tun%d", i);
        ends[i] = (struct pollfd){open("/dev/net/tun", O_RDWR | O_NONBLOCK), POLLIN, 0};
        if (ends[i].fd < 0 || ioctl(ends[i].fd, TUNSETIFF, &request) != 0)
            err(77, "cannot make a tun device");
    }
    if (daemon(0, 0) != 0)
        err(1, "cannot go on in the background");
    while (poll(ends, 2, -1) > 0 && !((ends[0].revents | ends[1].revents) & POLLERR)) {
        char packet[2048];
        for (int i = 0; i < 2; i++)
            for (ssize_t length; (length = read(ends[i].fd, packet, sizeof packet)) > 0;)
                if (write(ends[1 - i].fd, packet, (size_t)length) < 0)
                    break; /* That end is not up yet. */
    }
    return 0;
}
