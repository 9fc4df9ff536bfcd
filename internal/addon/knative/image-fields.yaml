# Knative names the image of its sidecar in a ConfigMap, where kustomize does not look by itself.
images:
  - {kind: ConfigMap, path: data/queue-sidecar-image}
