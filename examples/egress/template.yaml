apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxTemplate
metadata:
  name: coder
spec:
  podTemplate:
    spec:
      runtimeClassName: gvisor
      containers:
        - {name: coder, image: example.com/coder:1}
  networkPolicy:
    egress:
      - to:
          - namespaceSelector:
              matchLabels: {team: models}
        ports:
          - port: inference
