# A new pod gets requests before it listens.
resources: [../../app]
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: remove, path: /spec/template/spec/containers/0/readinessProbe}
