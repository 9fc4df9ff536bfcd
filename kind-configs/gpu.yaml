# For a GPU runner: the worker gets all of the host's NVIDIA GPUs. docs/gpus.md says what the host needs.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
  - role: worker
    labels:
      gpu: "on" # HAMi's device plugin runs where this is
    extraMounts:
      # NVIDIA's runtime reads this mount as a request for every GPU.
      - hostPath: /dev/null
        containerPath: /var/run/nvidia-container-devices/all
