# The default shape, with a worker that sees the host's SELinux. Nothing in a kind node is labelled, so the host must be permissive.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
  - role: worker
    extraMounts:
      - {hostPath: /sys/fs/selinux, containerPath: /sys/fs/selinux}
      - {hostPath: /etc/selinux, containerPath: /etc/selinux, readOnly: true}
containerdConfigPatches:
  - |
    [plugins."io.containerd.grpc.v1.cri"]
      enable_selinux = true
