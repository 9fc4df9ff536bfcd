version: 1
kubeconfig: prod.kubeconfig
context: prod
profile: full
allow: [intrusive]
registry: registry.example.com/mirror
pull-secret: platform/registry
node-selector: team=platform
toleration:
  - gpu=yes:NoSchedule
  - spot
node-pools: node.kubernetes.io/instance-type
parallel: 2
redact: true
timeout-scale: 1.5
runtime-class: kata
