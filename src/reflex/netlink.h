/* One question to the kernel over netlink. */
#pragma once

#include <linux/rtnetlink.h>
#include <stdbool.h>
#include <stdint.h>

typedef void netlink_reader(void *owner, struct nlmsghdr *reply);

/* The request must ask for a list, or for an acknowledgement. Each item of a list goes to `read`,
 * unless that is NULL. Fails with errno set. */
bool netlink_ask(int protocol, const struct nlmsghdr *request, netlink_reader *read, void *owner);

/* The first attribute of that type within `bytes`; or NULL. */
struct rtattr *netlink_find(struct rtattr *attribute, int bytes, uint16_t type);
