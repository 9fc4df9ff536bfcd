# Gives a node's new pods IPv6 too. $1 is this node's number, and $2 the other's.
# These settings belong to the node's network namespace. It gets no default route for IPv6.
for setting in eth0/accept_ra=0 eth0/disable_ipv6=0 default/disable_ipv6=0 default/accept_dad=0 all/forwarding=1; do
	echo "${setting#*=}" >"/proc/sys/net/ipv6/conf/${setting%=*}"
done
ip -6 address add "fd00:1::$1/64" dev eth0 nodad
ip -6 route add "fd00:244:$2::/64" via "fd00:1::$2"
cni=/etc/cni/net.d/10-haruspex.conflist
dual=$(sed "s|}]], \"routes\": \[|}], [{\"subnet\": \"fd00:244:$1::/64\"}]], \"routes\": [{\"dst\": \"::/0\"}, |" $cni)
echo "$dual" >$cni

# Where a rule of Haruspex's stands in for the policy agent's own, IPv6 needs one too.
iptables --wait -t mangle -S FORWARD | grep NFQUEUE | xargs -r ip6tables --wait -t mangle

# The world outside the cluster is a network namespace behind the node.
ip netns add outside
ip link add outside type veth peer name eth0 netns outside
ip address add 192.0.2.1/24 dev outside
ip address add 2001:db8::1/64 dev outside nodad
ip link set outside up
ip -n outside link set eth0 up
ip -n outside address add 192.0.2.2/24 dev eth0
ip -n outside address add 2001:db8::2/64 dev eth0 nodad
ip -n outside route add default via 192.0.2.1
ip -n outside route add default via 2001:db8::1
systemd-run --property NetworkNamespacePath=/run/netns/outside /usr/local/bin/haruspex serve-canary --listen "$3"
