/* libbpf can neither list filters nor name them, so this speaks rtnetlink itself. */
#include "reflex/filters.h"

#include "reflex/netlink.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/if_ether.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <string.h>

enum {
    PRIORITY_SHIFT = 16,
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

static bool holds_text(const struct rtattr *attribute, const char *text)
{
    return attribute && RTA_PAYLOAD(attribute) == strlen(text) + 1 &&
           memcmp(RTA_DATA(attribute), text, RTA_PAYLOAD(attribute)) == 0;
}

static void consider(void *owner, struct nlmsghdr *reply)
{
    struct search *search = owner;
    struct tcmsg *tc = NLMSG_DATA(reply);
    int bytes = (int)TCA_PAYLOAD(reply);
    struct rtattr *options = netlink_find(TCA_RTA(tc), bytes, TCA_OPTIONS);
    if (search->count < search->capacity && options &&
        holds_text(netlink_find(TCA_RTA(tc), bytes, TCA_KIND), "bpf") &&
        holds_text(netlink_find(RTA_DATA(options), (int)RTA_PAYLOAD(options), TCA_BPF_NAME),
                   search->name))
        search->found[search->count++] = (struct filter){
            (unsigned)tc->tcm_ifindex, tc->tcm_handle, (uint16_t)(tc->tcm_info >> PRIORITY_SHIFT)};
}

static bool ask(const struct request *request)
{
    return netlink_ask(NETLINK_ROUTE, &request->header, NULL, NULL);
}

bool filters_prepare(unsigned interface)
{
    struct request request =
        request_for(RTM_NEWQDISC, NLM_F_ACK | NLM_F_CREATE | NLM_F_EXCL, interface);
    request.tc.tcm_parent = TC_H_CLSACT;
    request.tc.tcm_handle = TC_H_MAKE(TC_H_CLSACT, 0);
    append(&request, TCA_KIND, "clsact", sizeof "clsact");
    return ask(&request) || errno == EEXIST;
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
    return ask(&request);
}

bool filters_remove(struct filter filter)
{
    struct request request = request_about(RTM_DELTFILTER, 0, filter);
    return ask(&request);
}

int filters_find(unsigned interface, const char *name, struct filter *found, int capacity)
{
    struct request request = request_for(RTM_GETTFILTER, NLM_F_DUMP, interface);
    struct search search = {.name = name, .found = found, .capacity = capacity};
    return netlink_ask(NETLINK_ROUTE, &request.header, consider, &search) ? search.count : -1;
}
