apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [upstream.yaml, traefik.yaml]
patches:
  - path: patches.yaml
configurations: [image-fields.yaml]
