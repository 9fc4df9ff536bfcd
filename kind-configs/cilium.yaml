# For --network cilium: the default shape with no kube-proxy, so that Cilium translates Service addresses at the socket.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
networking:
  disableDefaultCNI: true
  kubeProxyMode: none
nodes:
  - role: control-plane
  - role: worker
