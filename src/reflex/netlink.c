/* Sends a request, and reads its replies to the end. */
#include "reflex/netlink.h"

#include <errno.h>
#include <stddef.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    REPLY_BYTES = 8192, /* The kernel fills at most the larger of this and a reader's buffer. */
};

struct rtattr *netlink_find(struct rtattr *attribute, int bytes, uint16_t type)
{
    for (; RTA_OK(attribute, bytes); attribute = RTA_NEXT(attribute, bytes))
        if ((attribute->rta_type & NLA_TYPE_MASK) == type)
            return attribute;
    return NULL;
}

/* Returns 0 or an error number. An acknowledgement and the end of a list both begin with one. */
static int read_replies(int kernel, netlink_reader *read, void *owner)
{
    _Alignas(struct nlmsghdr) char buffer[REPLY_BYTES];
    for (;;) {
        ssize_t bytes = TEMP_FAILURE_RETRY(recv(kernel, buffer, sizeof buffer, 0));
        if (bytes < 0)
            return errno;
        for (struct nlmsghdr *reply = (struct nlmsghdr *)buffer; NLMSG_OK(reply, bytes);
             reply = NLMSG_NEXT(reply, bytes)) {
            if (reply->nlmsg_type == NLMSG_ERROR || reply->nlmsg_type == NLMSG_DONE)
                return -*(int *)NLMSG_DATA(reply);
            if (read)
                read(owner, reply);
        }
    }
}

/* Once connected, the socket hears nobody but the kernel. */
bool netlink_ask(int protocol, const struct nlmsghdr *request, netlink_reader *read, void *owner)
{
    const struct sockaddr_nl address = {.nl_family = AF_NETLINK};
    int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);
    if (kernel < 0)
        return false;
    bool sent = connect(kernel, (const struct sockaddr *)&address, sizeof address) == 0 &&
                send(kernel, request, request->nlmsg_len, 0) > 0;
    int cause = sent ? read_replies(kernel, read, owner) : errno;
    close(kernel);
    errno = cause;
    return cause == 0;
}
