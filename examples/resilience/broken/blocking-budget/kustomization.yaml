# No pod may ever be evicted.
resources: [../../app]
patches:
  - target: {kind: PodDisruptionBudget}
    patch: |
      - {op: remove, path: /spec/maxUnavailable}
      - {op: add, path: /spec/minAvailable, value: 2}
