apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: edge
  listeners:
    - {name: http, protocol: HTTP, port: 80}
    - {name: shop, hostname: shop.example.com, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: shop-tls}]}}
    - {name: rpc, hostname: rpc.example.com, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: rpc-tls}]}}
    - {name: safe, hostname: safe.example.com, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: safe-tls}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop-to-https}
spec:
  parentRefs: [{name: edge, sectionName: http}]
  hostnames: [shop.example.com]
  rules:
    - filters: [{type: RequestRedirect, requestRedirect: {scheme: https, statusCode: 308}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: safe-to-https}
spec:
  parentRefs: [{name: edge, sectionName: http}]
  hostnames: [safe.example.com]
  rules:
    - filters: [{type: RequestRedirect, requestRedirect: {scheme: https, statusCode: 308}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop}
spec:
  parentRefs: [{name: edge, sectionName: shop}]
  hostnames: [shop.example.com]
  rules:
    - backendRefs: [{name: web, port: 80}]
      filters: &hsts
        - type: ResponseHeaderModifier
          responseHeaderModifier: {set: [{name: Strict-Transport-Security, value: max-age=31536000; includeSubDomains}]}
    - matches: [{path: {type: Exact, value: /api/me}}]
      backendRefs: [{name: me, port: 80}]
      filters: *hsts
    - matches: [{path: {value: /vault}}]
      backendRefs: [{name: vault, port: 443}]
      filters: *hsts
    - matches: [{path: {value: /api}, headers: [{name: X-Canary, value: always}]}]
      backendRefs: [{name: api-next, port: 80}]
      filters: *hsts
    - matches:
        - {path: {value: /api}, headers: [{name: X-Canary, value: never}]}
        - {path: {value: /api}, headers: [{name: Cookie, type: RegularExpression, value: "^(.*; )?canary=never(;.*)?$"}]}
      backendRefs: [{name: api, port: 8080}]
      filters: *hsts
    - matches:
        - {path: {value: /api}, headers: [{name: Cookie, type: RegularExpression, value: "^(.*; )?canary=always(;.*)?$"}]}
      backendRefs: [{name: api-next, port: 80}]
      filters: *hsts
    - matches: [{path: {value: /api}}]
      backendRefs: [{name: api, port: 8080, weight: 90}, {name: api-next, port: 80, weight: 10}]
      filters: *hsts
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: docs}
spec:
  parentRefs: [{name: edge, sectionName: http}]
  hostnames: [docs.example.com, manual.example.com]
  rules:
    - backendRefs: [{name: docs, port: 80, weight: 99}, {name: docs-next, port: 80, weight: 1}]
      filters: &frames
        - {type: ResponseHeaderModifier, responseHeaderModifier: {set: [{name: X-Frame-Options, value: DENY}]}}
    - matches: [{headers: [{name: X-Team, value: blue}]}]
      backendRefs: [{name: docs-next, port: 80}]
      filters: *frames
    - matches: [{path: {type: Exact, value: /guide/}}]
      backendRefs: [{name: guide, port: 80}]
      filters: *frames
    - matches: [{path: {type: Exact, value: /guide}}]
      filters:
        - {type: RequestRedirect, requestRedirect: {statusCode: 301, path: {type: ReplaceFullPath, replaceFullPath: /guide/}}}
    - matches: [{path: {type: Exact, value: /}}]
      filters: [{type: RequestRedirect, requestRedirect: {path: {type: ReplaceFullPath, replaceFullPath: /start}}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: files}
spec:
  parentRefs: [{name: edge, sectionName: http}]
  hostnames: [files.example.com]
  rules:
    - matches: [{path: {type: RegularExpression, value: "(?i)/v[0-9]+.*"}}]
      backendRefs: [{name: files, port: 80}]
      filters:
        - {type: URLRewrite, urlRewrite: {hostname: files.internal, path: {type: ReplaceFullPath, replaceFullPath: /index}}}
        - {type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: X-Forwarded-Prefix, value: /files}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: old}
spec:
  parentRefs: [{name: edge, sectionName: http}]
  hostnames: [old.example.com]
  rules:
    - filters:
        - type: RequestRedirect
          requestRedirect:
            {scheme: https, hostname: shop.example.com, path: {type: ReplaceFullPath, replaceFullPath: /new}, statusCode: 308}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: sale}
spec:
  parentRefs: [{name: edge, sectionName: http}]
  hostnames: [sale.example.com]
  rules:
    - filters:
        - type: RequestRedirect
          requestRedirect:
            {scheme: https, hostname: shop.example.com, path: {type: ReplaceFullPath, replaceFullPath: /sale}, statusCode: 307}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: rpc}
spec:
  parentRefs: [{name: edge}]
  hostnames: [rpc.example.com]
  rules:
    - backendRefs: [{name: rpc, port: 9000}]
      filters: &hsts
        - type: ResponseHeaderModifier
          responseHeaderModifier: {set: [{name: Strict-Transport-Security, value: max-age=31536000; includeSubDomains}]}
    - matches: [{headers: [{name: X-Build, type: RegularExpression, value: "^rc-[0-9]+$"}]}]
      backendRefs: [{name: rpc-next, port: 9000}]
      filters: *hsts
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: safe}
spec:
  parentRefs: [{name: edge, sectionName: safe}]
  hostnames: [safe.example.com]
  rules:
    - backendRefs: [{name: safe, port: 8443}]
      filters:
        - type: ResponseHeaderModifier
          responseHeaderModifier: {set: [{name: Strict-Transport-Security, value: max-age=31536000; includeSubDomains}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {name: safe}
spec:
  targetRefs: [{group: "", kind: Service, name: safe}]
  validation: {hostname: safe.internal, wellKnownCACertificates: System}
