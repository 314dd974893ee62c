/* Writes a rule in the language of each common firewall. */
#include "cli/doctor/firewall.h"

#include "cli/doctor/checkup.h"

/* Above Linux's ephemeral ports, and enough for hundreds of ranks on a host. */
static const struct port_range suggested_ports = {61000, 64999};

void opening_add_peer(struct opening *opening, const struct network_address *address)
{
    for (int i = 0; i < opening->subnet_count; i++)
        if (strcmp(subnet_of(&opening->subnets[i]).text, subnet_of(address).text) == 0)
            return;
    if (opening->subnet_count < OPENING_MOST_SUBNETS)
        opening->subnets[opening->subnet_count++] = *address;
}

static struct phrase write_rule(const struct opening *opening, const struct network_address *peers,
                                struct port_range ports, const char *protocol)
{
    struct phrase subnet = subnet_of(peers);
    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&peers->address);
    bool out = opening->is_outward;
    enum firewall firewall = opening->card->firewall;
    if (firewall == FIREWALL_UFW)
        return phrase(out ? "sudo ufw allow out to %s port %u:%u proto %s"
                          : "sudo ufw allow from %s to any port %u:%u proto %s",
                      subnet.text, ports.first, ports.last, protocol);
    if (firewall == FIREWALL_FIREWALLD && !out) /* Its zones filter nothing that leaves. */
        return phrase("sudo firewall-cmd --add-rich-rule='rule family=ipv%d source address=%s port "
                      "port=%u-%u protocol=%s accept'",
                      is_ipv4 ? 4 : 6, subnet.text, ports.first, ports.last, protocol);
    if (firewall == FIREWALL_IPTABLES)
        return phrase("sudo ip%stables -I %s %s -p %s --dport %u:%u -j ACCEPT", is_ipv4 ? "" : "6",
                      out ? "OUTPUT -d" : "INPUT -s", subnet.text, protocol, ports.first,
                      ports.last);
    return phrase("sudo nft insert rule inet filter %s ip%s %s %s %s dport %u-%u accept",
                  out ? "output" : "input", is_ipv4 ? "" : "6", out ? "daddr" : "saddr",
                  subnet.text, protocol, ports.first, ports.last);
}

struct phrase opening_commands(const struct opening *opening)
{
    struct port_range ports = opening->card->port_range;
    if (ports.first == 0)
        ports = suggested_ports;
    struct phrase commands = {""};
    for (int i = 0; i < opening->subnet_count; i++) {
        phrase_join(&commands, "\n", write_rule(opening, &opening->subnets[i], ports, "udp").text);
        phrase_join(&commands, "\n", write_rule(opening, &opening->subnets[i], ports, "tcp").text);
    }
    phrase_add(&commands, "\nexport SINEW_PORTS=%u-%u", ports.first, ports.last);
    return commands;
}
