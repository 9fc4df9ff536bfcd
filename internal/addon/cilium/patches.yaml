# The agent sets kernel.unprivileged_bpf_disabled and kernel.timer_migration, which are the whole host's.
# The first cannot be set back without a reboot. It goes on without them.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: cilium, namespace: kube-system}
spec:
  template:
    spec:
      volumes:
        - {name: host-proc-sys-kernel, hostPath: null, emptyDir: {}}
