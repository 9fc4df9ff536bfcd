apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: jobset-system
namePrefix: jobset-
resources: [upstream.yaml]
patches:
  - path: patches.yaml
