# A pod closes its port before the proxies have dropped it.
resources: [../../app]
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: remove, path: /spec/template/spec/containers/0/lifecycle}
