# The claim fills in HOST and the two classes.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: models}
spec:
  ingressClassName: "INGRESS_CLASS"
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
metadata: {name: models}
spec:
  gatewayClassName: "GATEWAY_CLASS"
  listeners:
    - {name: api, hostname: api.HOST, protocol: HTTP, port: 80}
    - {name: api-tls, hostname: api.HOST, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: api}]}}
    - {name: docs, hostname: docs.HOST, protocol: HTTP, port: 80}
    - {name: planted, hostname: planted.HOST, protocol: HTTP, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: api}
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
metadata: {name: docs}
spec:
  parentRefs: [{name: models}]
  hostnames: [docs.HOST]
  rules:
    - {matches: [{path: {type: PathPrefix, value: /}}], backendRefs: [{name: docs, port: 80}]}
---
# The control comes last, so once it is served, the rest is too. Its translation lacks a path.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: planted}
spec:
  ingressClassName: "INGRESS_CLASS"
  rules:
    - host: planted.HOST
      http:
        paths:
          - {path: /kept, pathType: Prefix, backend: {service: {name: planted, port: {number: 80}}}}
          - {path: /dropped, pathType: Prefix, backend: {service: {name: planted, port: {number: 80}}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: planted}
spec:
  parentRefs: [{name: models}]
  hostnames: [planted.HOST]
  rules:
    - {matches: [{path: {type: PathPrefix, value: /kept}}], backendRefs: [{name: planted, port: 80}]}
