apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kueue-system
namePrefix: kueue-
labels:
  - {pairs: {control-plane: controller-manager}, includeSelectors: true}
resources: [upstream.yaml]
configMapGenerator:
  - {name: config, namespace: system, files: [config.yaml]}
patches:
  - path: patches.yaml
  # Kueue does not start until it has put its certificate into these.
  - target:
      kind: CustomResourceDefinition
      name: (localqueues|clusterqueues|cohorts|workloads|multikueueclusters).kueue.x-k8s.io
    patch: |
      - op: add
        path: /spec/conversion
        value:
          strategy: Webhook
          webhook:
            conversionReviewVersions: [v1]
            clientConfig: {service: {namespace: kueue-system, name: kueue-webhook-service, path: /convert}}
