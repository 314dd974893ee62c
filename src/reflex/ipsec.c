/* Reads the policies of this network namespace. Their destinations are not compared, since a plan
 * gives only one route to each peer, and may lie about that. */
#include "reflex/ipsec.h"

#include "boot/interfaces.h"
#include "reflex/explain.h"
#include "reflex/netlink.h"

#include <linux/xfrm.h>

struct review {
    const struct reflex_addresses *own;
    bool is_protected;
};

/* Either family's address begins at its first byte. */
static bool selects_any(const struct xfrm_selector *selector, const void *addresses, size_t bytes,
                        uint32_t count)
{
    struct in6_addr source;
    memcpy(&source, &selector->saddr, sizeof source);
    for (uint32_t i = 0; i < count; i++) {
        struct in6_addr address = {0};
        memcpy(&address, (const char *)addresses + i * bytes, bytes);
        if (addresses_share_prefix(&source, &address, selector->prefixlen_s))
            return true;
    }
    return false;
}

static void review_policy(void *owner, struct nlmsghdr *reply)
{
    struct review *review = owner;
    const struct reflex_addresses *own = review->own;
    struct xfrm_userpolicy_info policy;
    memcpy(&policy, NLMSG_DATA(reply), sizeof policy);
    struct rtattr *attributes = (struct rtattr *)((char *)reply + NLMSG_SPACE(sizeof policy));
    if (policy.dir != XFRM_POLICY_OUT || (policy.sel.proto && policy.sel.proto != IPPROTO_UDP) ||
        !netlink_find(attributes, (int)NLMSG_PAYLOAD(reply, sizeof policy), XFRMA_TMPL))
        return;
    review->is_protected |= policy.sel.family == AF_INET
                                ? selects_any(&policy.sel, own->v4, sizeof *own->v4, own->v4_count)
                                : selects_any(&policy.sel, own->v6, sizeof *own->v6, own->v6_count);
}

bool ipsec_spares(const struct reflex_addresses *own, struct error *error)
{
    const struct nlmsghdr request = {.nlmsg_len = NLMSG_LENGTH(0),
                                     .nlmsg_type = XFRM_MSG_GETPOLICY,
                                     .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP};
    struct review review = {own, false};
    if (!netlink_ask(NETLINK_XFRM, &request, review_policy, &review) && errno != EPROTONOSUPPORT)
        return explain(error, "listing IPsec's policies");
    return !review.is_protected ||
           error_set(error, "an interface that IPsec protects is not supported, since the reflex "
                            "would answer in the clear");
}
