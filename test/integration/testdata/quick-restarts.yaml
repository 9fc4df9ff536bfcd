# The kubelet waits twice as long each time that a container dies, which would add up over dozens of faults.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes: [{role: control-plane}, {role: worker}]
kubeadmConfigPatches:
  - |
    kind: KubeletConfiguration
    crashLoopBackOff: {maxContainerRestartPeriod: 2s}
