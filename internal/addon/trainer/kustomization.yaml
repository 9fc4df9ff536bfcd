apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kubeflow-system
resources: [upstream.yaml]
generatorOptions: {disableNameSuffixHash: true}
configMapGenerator:
  - {name: kubeflow-trainer-config, files: [config.yaml]}
secretGenerator:
  - {name: kubeflow-trainer-webhook-cert}
patches:
  - path: patches.yaml
  # The controller finds its webhooks by these names.
  - target: {kind: MutatingWebhookConfiguration}
    patch: |
      - {op: replace, path: /metadata/name, value: defaulter.trainer.kubeflow.org}
  - target: {kind: ValidatingWebhookConfiguration}
    patch: |
      - {op: replace, path: /metadata/name, value: validator.trainer.kubeflow.org}
replacements:
  - source: {kind: Service, fieldPath: metadata.name}
    targets:
      - {select: {group: admissionregistration.k8s.io}, fieldPaths: [webhooks.*.clientConfig.service.name]}
  - source: {kind: Service, fieldPath: metadata.namespace}
    targets:
      - {select: {group: admissionregistration.k8s.io}, fieldPaths: [webhooks.*.clientConfig.service.namespace]}
