/* libbpf can neither list filters nor name them, so this speaks rtnetlink itself. */
#include "reflex/filters.h"

#include "base/compiler.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/if_ether.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    PRIORITY_SHIFT = 16,
    REPLY_BYTES = 8192, /* The kernel fills at most the larger of this and a reader's buffer. */
};

struct request {
    struct nlmsghdr header;
    struct tcmsg tc;
    char attributes[128];
};

struct search {
    const char *name;
    struct filter *found;
    int count;
    int capacity;
};

static struct rtattr *append(struct request *request, uint16_t type, const void *value,
                             size_t bytes)
{
    struct rtattr *attribute = (struct rtattr *)((char *)request + request->header.nlmsg_len);
    *attribute = (struct rtattr){.rta_len = (uint16_t)RTA_LENGTH(bytes), .rta_type = type};
    memcpy(RTA_DATA(attribute), value, bytes);
    request->header.nlmsg_len += RTA_SPACE(bytes);
    return attribute;
}

static struct request request_for(uint16_t type, uint16_t flags, unsigned interface)
{
    return (struct request){
        .header = {.nlmsg_len = NLMSG_LENGTH(sizeof(struct tcmsg)),
                   .nlmsg_type = type,
                   .nlmsg_flags = NLM_F_REQUEST | flags},
        .tc = {.tcm_ifindex = (int)interface,
               .tcm_parent = TC_H_MAKE(TC_H_CLSACT, TC_H_MIN_INGRESS)},
    };
}

static struct request request_about(uint16_t type, uint16_t flags, struct filter filter)
{
    struct request request = request_for(type, NLM_F_ACK | flags, filter.interface);
    request.tc.tcm_handle = filter.handle;
    request.tc.tcm_info = (uint32_t)filter.priority << PRIORITY_SHIFT | htons(ETH_P_ALL);
    append(&request, TCA_KIND, "bpf", sizeof "bpf");
    return request;
}

static struct rtattr *find_attribute(struct rtattr *attribute, int bytes, uint16_t type)
{
    for (; RTA_OK(attribute, bytes); attribute = RTA_NEXT(attribute, bytes))
        if ((attribute->rta_type & NLA_TYPE_MASK) == type)
            return attribute;
    return NULL;
}

static bool holds_text(const struct rtattr *attribute, const char *text)
{
    return attribute && RTA_PAYLOAD(attribute) == strlen(text) + 1 &&
           memcmp(RTA_DATA(attribute), text, RTA_PAYLOAD(attribute)) == 0;
}

static void consider(struct search *search, struct nlmsghdr *reply)
{
    struct tcmsg *tc = NLMSG_DATA(reply);
    int bytes = (int)TCA_PAYLOAD(reply);
    struct rtattr *options = find_attribute(TCA_RTA(tc), bytes, TCA_OPTIONS);
    if (search->count < search->capacity && options &&
        holds_text(find_attribute(TCA_RTA(tc), bytes, TCA_KIND), "bpf") &&
        holds_text(find_attribute(RTA_DATA(options), (int)RTA_PAYLOAD(options), TCA_BPF_NAME),
                   search->name))
        search->found[search->count++] = (struct filter){
            (unsigned)tc->tcm_ifindex, tc->tcm_handle, (uint16_t)(tc->tcm_info >> PRIORITY_SHIFT)};
}

/* Returns 0 or an error number. An acknowledgement and the end of a list both begin with one. */
static int read_replies(int kernel, struct search *search)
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
            if (search && reply->nlmsg_type == RTM_NEWTFILTER)
                consider(search, reply);
        }
    }
}

/* Once connected, the socket hears nobody but the kernel. */
static bool ask(const struct request *request, struct search *search)
{
    const struct sockaddr_nl address = {.nl_family = AF_NETLINK};
    int kernel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (kernel < 0)
        return false;
    bool sent = connect(kernel, (const struct sockaddr *)&address, sizeof address) == 0 &&
                send(kernel, request, request->header.nlmsg_len, 0) > 0;
    int cause = sent ? read_replies(kernel, search) : errno;
    close(kernel);
    errno = cause;
    return cause == 0;
}

bool filters_prepare(unsigned interface)
{
    struct request request =
        request_for(RTM_NEWQDISC, NLM_F_ACK | NLM_F_CREATE | NLM_F_EXCL, interface);
    request.tc.tcm_parent = TC_H_CLSACT;
    request.tc.tcm_handle = TC_H_MAKE(TC_H_CLSACT, 0);
    append(&request, TCA_KIND, "clsact", sizeof "clsact");
    return ask(&request, NULL) || errno == EEXIST;
}

bool filters_add(struct filter filter, int program, const char *name)
{
    struct request request = request_about(RTM_NEWTFILTER, NLM_F_CREATE | NLM_F_EXCL, filter);
    const uint32_t flags = TCA_BPF_FLAG_ACT_DIRECT;
    const uint32_t general_flags = TCA_CLS_FLAGS_SKIP_HW;
    struct rtattr *options = append(&request, TCA_OPTIONS | NLA_F_NESTED, "", 0);
    append(&request, TCA_BPF_FD, &program, sizeof program);
    append(&request, TCA_BPF_NAME, name, strlen(name) + 1);
    append(&request, TCA_BPF_FLAGS, &flags, sizeof flags);
    append(&request, TCA_BPF_FLAGS_GEN, &general_flags, sizeof general_flags);
    options->rta_len = (uint16_t)((char *)&request + request.header.nlmsg_len - (char *)options);
    return ask(&request, NULL);
}

bool filters_remove(struct filter filter)
{
    struct request request = request_about(RTM_DELTFILTER, 0, filter);
    return ask(&request, NULL);
}

int filters_find(unsigned interface, const char *name, struct filter *found, int capacity)
{
    struct request request = request_for(RTM_GETTFILTER, NLM_F_DUMP, interface);
    struct search search = {.name = name, .found = found, .capacity = capacity};
    return ask(&request, &search) ? search.count : -1;
}
