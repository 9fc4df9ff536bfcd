# For the claims about a kubelet's pool of user IDs. Each pod gets 2^27 of them, so the pool has only 31 ranges.
# A kubelet does not start with fewer ranges than maxPods.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
kubeadmConfigPatches:
  - |
    kind: KubeletConfiguration
    maxPods: 31
    userNamespaces:
      idsPerPod: 134217728
nodes:
  - role: control-plane
  - role: worker
