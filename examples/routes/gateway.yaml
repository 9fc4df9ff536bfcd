apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: infra}
spec:
  gatewayClassName: envoy
  listeners:
    - name: http
      protocol: HTTP
      port: 80
      allowedRoutes:
        namespaces:
          from: Selector
          selector: {matchLabels: {kubernetes.io/metadata.name: shop}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop, namespace: shop}
spec:
  parentRefs: [{name: edge, namespace: infra}]
  hostnames: [shop.example.com]
  rules:
    - backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /api}}]
      backendRefs: [{name: api, port: 8080}]
    # The mistake: a path with no type is a prefix.
    - matches: [{path: {value: /status}}]
      backendRefs: [{name: status, port: 80}]
