# Nothing takes over when the only pod goes.
resources: [../../app]
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/replicas, value: 1}
