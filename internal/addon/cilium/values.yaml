# The nodes have routes to each other's pods, and masquerade the rest.
ipam: {mode: kubernetes}
routingMode: native
enableIPv4Masquerade: false
enableIPv6Masquerade: false
cni: {chainingMode: portmap, iptablesRemoveAWSRules: false}

# A packet that eBPF redirects out of a node would miss the firewall that keeps traffic inside the cluster.
bpf: {hostLegacyRouting: true}

# The chart's defaults without SYS_MODULE, and without SYS_RESOURCE, which some hosts cannot give.
securityContext:
  capabilities:
    ciliumAgent: [CHOWN, KILL, NET_ADMIN, NET_RAW, IPC_LOCK, SYS_ADMIN, DAC_OVERRIDE, FOWNER, SETGID, SETUID, SYSLOG]
    cleanCiliumState: [NET_ADMIN, SYS_ADMIN]
# It has systemd apply a node's sysctl.d again, and some of those settings are the whole host's.
sysctlfix: {enabled: false}

# The agent compiles programs while new pods wait. With no request, it gets almost no time on a busy node.
resources: {requests: {cpu: 250m}}

# Rules by domain name need only the agent's own DNS proxy. A built image has no Envoy, and so no HTTP rules.
envoy: {enabled: false}
disableEnvoyVersionCheck: true

# A NetworkPolicy may name SCTP, which Cilium otherwise drops.
sctp: {enabled: true}

hubble: {enabled: false}
healthChecking: false
endpointHealthChecking: {enabled: false}
operator: {replicas: 1}
extraConfig: {enable-gops: "false"}

# With a name and an id, the agents can join a cluster mesh later.
cluster: {name: home, id: 1}
