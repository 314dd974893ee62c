/* Sends and receives SCM_RIGHTS. */
#include "base/passing.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union control {
    struct cmsghdr aligned;
    char bytes[CMSG_SPACE(sizeof(int) * PASSING_MAX_DESCRIPTORS)];
};

bool passing_send(int link, const void *bytes, size_t length, const int *descriptors, int count)
{
    union control control = {0};
    struct iovec body = {(void *)bytes, length};
    struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1};
    size_t rights_bytes = sizeof(int) * (size_t)count;
    if (count > 0) {
        message.msg_control = control.bytes;
        message.msg_controllen = CMSG_SPACE(rights_bytes);
        control.aligned = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(rights_bytes), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(&control.aligned), descriptors, rights_bytes);
    }
    return TEMP_FAILURE_RETRY(sendmsg(link, &message, MSG_NOSIGNAL)) >= 0;
}

ssize_t passing_receive(int link, void *bytes, size_t capacity,
                        int descriptors[PASSING_MAX_DESCRIPTORS], int *count)
{
    union control control;
    struct iovec body = {bytes, capacity};
    struct msghdr message = {.msg_iov = &body,
                             .msg_iovlen = 1,
                             .msg_control = control.bytes,
                             .msg_controllen = sizeof control.bytes};
    *count = 0;
    ssize_t length = TEMP_FAILURE_RETRY(recvmsg(link, &message, MSG_CMSG_CLOEXEC));
    if (length < 0)
        return -1;
    /* Whoever made the socket may have asked for other notes too, such as credentials. */
    for (struct cmsghdr *note = CMSG_FIRSTHDR(&message); note; note = CMSG_NXTHDR(&message, note)) {
        if (note->cmsg_level != SOL_SOCKET || note->cmsg_type != SCM_RIGHTS)
            continue;
        *count = (int)((note->cmsg_len - CMSG_LEN(0)) / sizeof(int));
        memcpy(descriptors, CMSG_DATA(note), sizeof(int) * (size_t)*count);
    }
    if (!(message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)))
        return length;
    passing_close(descriptors, count);
    errno = message.msg_flags & MSG_TRUNC ? EMSGSIZE : EMFILE;
    return -1;
}

void passing_close(const int *descriptors, int *count)
{
    while (*count > 0)
        close(descriptors[--*count]);
}
