# Takes IPv4 from a node's new pods. $1 is the IPv6 address of cluster DNS.
cni=/etc/cni/net.d/10-haruspex.conflist
single=$(sed 's|\[{"subnet": "10[^]]*\], ||; s|, {"dst": "0.0.0.0/0"}||' $cni)
echo "$single" >$cni
sed -i "s|^- 10.96.0.10\$|- $1|" /var/lib/kubelet/config.yaml
systemctl restart kubelet
