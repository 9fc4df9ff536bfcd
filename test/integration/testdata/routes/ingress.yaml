# Every annotation that check routes compares. gateway.yaml is a right translation.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  annotations:
    nginx.ingress.kubernetes.io/preserve-trailing-slash: "true"
spec:
  ingressClassName: nginx
  tls: [{hosts: [shop.example.com], secretName: shop-tls}]
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
          - {path: /api, pathType: Prefix, backend: {service: {name: api, port: {name: http}}}}
          - {path: /api/me, pathType: Exact, backend: {service: {name: me, port: {number: 80}}}}
          - {path: /vault, pathType: Prefix, backend: {service: {name: vault, port: {number: 443}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop-canary
  annotations:
    nginx.ingress.kubernetes.io/canary: "true"
    nginx.ingress.kubernetes.io/canary-weight: "10"
    nginx.ingress.kubernetes.io/canary-by-header: "X-Canary"
    nginx.ingress.kubernetes.io/canary-by-cookie: "canary"
spec:
  ingressClassName: nginx
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /api, pathType: Prefix, backend: {service: {name: api-next, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: docs
  annotations:
    nginx.ingress.kubernetes.io/app-root: "/start"
    nginx.ingress.kubernetes.io/custom-headers: "default/docs-headers"
    nginx.ingress.kubernetes.io/server-alias: "manual.example.com"
spec:
  ingressClassName: nginx
  rules:
    - host: docs.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: docs, port: {number: 80}}}}
          - {path: /guide/, pathType: Exact, backend: {service: {name: guide, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: docs-canary
  annotations:
    nginx.ingress.kubernetes.io/canary: "true"
    nginx.ingress.kubernetes.io/canary-weight: "10"
    nginx.ingress.kubernetes.io/canary-weight-total: "1000"
    nginx.ingress.kubernetes.io/canary-by-header: "X-Team"
    nginx.ingress.kubernetes.io/canary-by-header-value: "blue"
spec:
  ingressClassName: nginx
  rules:
    - host: docs.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: docs-next, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: files
  annotations:
    nginx.ingress.kubernetes.io/use-regex: "true"
    nginx.ingress.kubernetes.io/rewrite-target: "/index"
    nginx.ingress.kubernetes.io/x-forwarded-prefix: "/files"
    nginx.ingress.kubernetes.io/upstream-vhost: "files.internal"
spec:
  ingressClassName: nginx
  rules:
    - host: files.example.com
      http:
        paths:
          - {path: "/v[0-9]+", pathType: ImplementationSpecific, backend: {service: {name: files, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: old
  annotations:
    nginx.ingress.kubernetes.io/permanent-redirect: "https://shop.example.com/new"
    nginx.ingress.kubernetes.io/permanent-redirect-code: "308"
spec:
  ingressClassName: nginx
  rules:
    - host: old.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: sale
  annotations:
    nginx.ingress.kubernetes.io/temporal-redirect: "https://shop.example.com/sale"
    nginx.ingress.kubernetes.io/temporal-redirect-code: "307"
spec:
  ingressClassName: nginx
  rules:
    - host: sale.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: rpc
  annotations:
    nginx.ingress.kubernetes.io/backend-protocol: "GRPC"
    nginx.ingress.kubernetes.io/ssl-redirect: "false"
spec:
  ingressClassName: nginx
  tls: [{hosts: [rpc.example.com], secretName: rpc-tls}]
  rules:
    - host: rpc.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: rpc, port: {number: 9000}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: rpc-canary
  annotations:
    nginx.ingress.kubernetes.io/canary: "true"
    nginx.ingress.kubernetes.io/canary-by-header: "X-Build"
    nginx.ingress.kubernetes.io/canary-by-header-pattern: "^rc-[0-9]+$"
spec:
  ingressClassName: nginx
  rules:
    - host: rpc.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: rpc-next, port: {number: 9000}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: safe
  annotations:
    nginx.ingress.kubernetes.io/backend-protocol: "HTTPS"
    nginx.ingress.kubernetes.io/ssl-redirect: "false"
    nginx.ingress.kubernetes.io/force-ssl-redirect: "true"
    nginx.ingress.kubernetes.io/preserve-trailing-slash: "true"
spec:
  ingressClassName: nginx
  tls: [{hosts: [safe.example.com], secretName: safe-tls}]
  rules:
    - host: safe.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: safe, port: {number: 8443}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: api}, spec: {ports: [{name: http, port: 8080}, {name: admin, port: 8081}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: rpc}, spec: {ports: [{port: 9000, appProtocol: kubernetes.io/h2c}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: rpc-next}, spec: {ports: [{port: 9000, appProtocol: kubernetes.io/h2c}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: docs-headers}, data: {X-Frame-Options: DENY}}
