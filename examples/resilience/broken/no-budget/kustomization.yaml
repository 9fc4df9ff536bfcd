# The second node is drained before the first one's pod is back.
resources: [../../app]
patches:
  - target: {kind: PodDisruptionBudget}
    patch: |
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: web}
      $patch: delete
