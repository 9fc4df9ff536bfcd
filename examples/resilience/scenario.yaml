# yaml-language-server: $schema=../../docs/scenario.schema.json
version: 1
filename: [app]
service: shop/web
path: /healthz
under: [pod-kill, drain, rollout]
max-errors: 0.1%
max-outage: 2s
