# Filled in with the other cluster's name and address, this one's address, and the certificate authority.
clustermesh:
  useAPIServer: true
  mcsapi: {enabled: true}
  # Headless Services need it.
  enableEndpointSliceSynchronization: true
  config:
    enabled: true
    clusters: [{name: %q, address: %q, port: 32379}]
  apiserver:
    service: {type: NodePort, nodePort: 32379}
    tls: {auto: {server: {extraIpAddresses: [%q]}}}
    # It is a cache for large meshes. Without it, agents read the other cluster's store themselves.
    kvstoremesh: {enabled: false}
    # A built image has no folders for these.
    extraArgs: [--enable-gops=false]
    extraVolumes: [{name: run, emptyDir: {}}]
    extraVolumeMounts: [{name: run, mountPath: /var/run/cilium}]
tls:
  ca: {cert: %q, key: %q}
# The operator keeps imports current. With the default of 10 s, a busy host makes it exit.
extraConfig: {leader-election-lease-duration: 60s, leader-election-renew-deadline: 50s}
