# HOST stands for a name of the claim's own.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: models, namespace: serving}
spec:
  tls: [{hosts: [api.HOST], secretName: api}]
  rules:
    - host: api.HOST
      http:
        paths:
          - {path: /v1, pathType: Prefix, backend: {service: {name: chat, port: {number: 80}}}}
          - {path: /v1/embeddings, pathType: Prefix, backend: {service: {name: embeddings, port: {number: 80}}}}
          - {path: /healthz, pathType: Exact, backend: {service: {name: chat, port: {number: 9000}}}}
    - host: docs.HOST
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: docs, port: {number: 80}}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: models, namespace: serving}
spec:
  gatewayClassName: any
  listeners:
    - {name: api, hostname: api.HOST, protocol: HTTP, port: 80}
    - {name: api-tls, hostname: api.HOST, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: api}]}}
    - {name: docs, hostname: docs.HOST, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: api, namespace: serving}
spec:
  parentRefs: [{name: models}]
  hostnames: [api.HOST]
  rules:
    - {matches: [{path: {type: PathPrefix, value: /v1}}], backendRefs: [{name: chat, port: 80}]}
    - {matches: [{path: {type: PathPrefix, value: /v1/embeddings}}], backendRefs: [{name: embeddings, port: 80}]}
    - {matches: [{path: {type: Exact, value: /healthz}}], backendRefs: [{name: chat, port: 9000}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: docs, namespace: serving}
spec:
  parentRefs: [{name: models}]
  hostnames: [docs.HOST]
  rules:
    - {matches: [{path: {type: PathPrefix, value: /}}], backendRefs: [{name: docs, port: 80}]}
