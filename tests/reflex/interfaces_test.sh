#!/bin/bash
# The reflex and the packet socket on bridges and macvlans. tests/systems has bonds and VLANs.
# shellcheck source=tests/reflex/stacking.sh
. "$(dirname "$0")/stacking.sh"

scenario on "--hosts 4" served_on bridge
if unshare --net sh -c 'ip link add lower type veth && ip link add link lower type macvlan'; then
    scenario on "--hosts 4 --ipv6" served_on macvlan
    scenario on "" served_beside_its_parent macvlan
fi 2>/dev/null
conclude
