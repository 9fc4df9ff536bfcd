# One control plane and one worker: the shape that `haruspex run` creates.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
  - role: worker
