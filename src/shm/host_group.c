/* Connects the ranks of a host in a star and relays parcels of descriptors through its centre. */
#include "shm/host_group.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* The kernel counts a user's descriptors in flight against the limit on open files. */
enum {
    MAX_DESCRIPTORS_IN_FLIGHT = 256
};

static socklen_t abstract_address(struct sockaddr_un *address, uint64_t name)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length =
        snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "sinew-%016" PRIx64, name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static bool send_parcel(int link, const struct parcel *parcel, struct error *error)
{
    return passing_send(link, parcel->words, sizeof parcel->words, parcel->descriptors,
                        parcel->descriptor_count) ||
           error_set_errno(error, "cannot send to another rank on this host");
}

static bool receive_parcel(int link, struct parcel *parcel, struct error *error)
{
    ssize_t length = passing_receive(link, parcel->words, sizeof parcel->words, parcel->descriptors,
                                     &parcel->descriptor_count);
    if (length < 0 && errno == EMFILE)
        return error_set(error, "too many open files to share memory; raise `ulimit -n`");
    if (length < 0)
        return error_set_errno(error, "cannot receive from another rank on this host");
    return length == sizeof parcel->words ||
           error_set(error, "another rank on this host has ended");
}

void parcel_close(struct parcel *parcel)
{
    passing_close(parcel->descriptors, &parcel->descriptor_count);
}

bool host_group_listen(struct host_group *group, uint64_t name, struct error *error)
{
    struct sockaddr_un address;
    socklen_t length = abstract_address(&address, name);
    group->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (group->listener < 0 || bind(group->listener, (struct sockaddr *)&address, length) != 0 ||
        listen(group->listener, SOMAXCONN) != 0)
        return error_set_errno(error, "cannot open a Unix socket");
    return true;
}

static bool is_same_user(int link)
{
    struct ucred peer;
    socklen_t length = sizeof peer;
    return getsockopt(link, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 && peer.uid == geteuid();
}

static bool accept_members(struct host_group *group, uint64_t key, struct error *error)
{
    for (int joined = 1; joined < group->count;) {
        int link = (int)TEMP_FAILURE_RETRY(accept4(group->listener, NULL, NULL, SOCK_CLOEXEC));
        if (link < 0)
            return error_set_errno(error, "cannot accept another rank on this host");
        struct parcel greeting = {0};
        if (is_same_user(link) && receive_parcel(link, &greeting, error) &&
            greeting.words[0] == key && greeting.words[1] < (uint64_t)group->count) {
            group->links[greeting.words[1]] = link;
            joined++;
        } else {
            close(link);
        }
        parcel_close(&greeting);
    }
    return true;
}

static bool connect_to_first(struct host_group *group, uint64_t name, uint64_t key,
                             struct error *error)
{
    struct sockaddr_un address;
    socklen_t length = abstract_address(&address, name);
    int link = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (link < 0 || TEMP_FAILURE_RETRY(connect(link, (struct sockaddr *)&address, length)) != 0)
        return error_set_errno(error, "cannot connect to the first rank on this host");
    group->links[0] = link;
    if (!is_same_user(link))
        return error_set(error, "the socket of the first rank on this host is another user's");
    return send_parcel(link, &(struct parcel){.words = {key, (uint64_t)group->index}}, error);
}

bool host_group_join(struct host_group *group, int index, int count, uint64_t first_name,
                     uint64_t key, struct error *error)
{
    group->index = index;
    group->count = count;
    size_t link_count = index == 0 ? (size_t)count : 1;
    group->links = allocate(link_count, sizeof *group->links);
    memset(group->links, -1, link_count * sizeof *group->links);
    bool joined = index == 0 ? accept_members(group, key, error)
                             : connect_to_first(group, first_name, key, error);
    close(group->listener);
    group->listener = -1;
    return joined;
}

void host_group_leave(struct host_group *group)
{
    if (group->listener >= 0)
        close(group->listener);
    for (int i = 0; group->links && i < (group->index == 0 ? group->count : 1); i++)
        if (group->links[i] >= 0)
            close(group->links[i]);
    free(group->links);
    *group = (struct host_group){.listener = -1};
}

/* Sends to members in groups, each of which must confirm before the next. */
static bool relay(struct host_group *group, int root, struct parcel *parcel, struct error *error)
{
    int stride = MAX_DESCRIPTORS_IN_FLIGHT / MAX(parcel->descriptor_count, 1);
    for (int first = 1; first < group->count; first += stride) {
        int end = MIN(first + stride, group->count);
        for (int member = first; member < end; member++)
            if (member != root && !send_parcel(group->links[member], parcel, error))
                return false;
        struct parcel receipt;
        for (int member = first; member < end; member++)
            if (member != root && !receive_parcel(group->links[member], &receipt, error))
                return false;
    }
    return true;
}

bool host_group_broadcast(struct host_group *group, int root, struct parcel *parcel,
                          struct error *error)
{
    if (group->index == 0)
        return (root == 0 || receive_parcel(group->links[root], parcel, error)) &&
               relay(group, root, parcel, error);
    if (group->index == root)
        return send_parcel(group->links[0], parcel, error);
    return receive_parcel(group->links[0], parcel, error) &&
           send_parcel(group->links[0], &(struct parcel){0}, error);
}

bool host_group_offer(struct host_group *group, const struct parcel *parcel, struct error *error)
{
    struct parcel is_wanted;
    return receive_parcel(group->links[0], &is_wanted, error) &&
           (!is_wanted.words[0] || send_parcel(group->links[0], parcel, error));
}

bool host_group_fetch(struct host_group *group, int member, struct parcel *parcel,
                      struct error *error)
{
    return send_parcel(group->links[member], &(struct parcel){.words = {parcel != NULL}}, error) &&
           (!parcel || receive_parcel(group->links[member], parcel, error));
}
