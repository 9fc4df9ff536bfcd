kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes: [{role: control-plane}, {role: worker}]
kubeadmConfigPatches:
  - |
    kind: ClusterConfiguration
    networking: {serviceSubnet: "10.96.0.0/16,fd00:96::/112"}
    etcd: {local: {serverCertSANs: [slow-etcd]}}
    # So there are no leases to be seen.
    controllerManager: {extraArgs: {leader-elect: "false"}}
    scheduler: {extraArgs: {leader-elect: "false"}}
