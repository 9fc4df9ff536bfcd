# Traefik with two replicas and a readiness probe, and otherwise with its defaults.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: traefik
spec:
  replicas: 2
  selector:
    matchLabels: {app: traefik}
  template:
    metadata:
      labels: {app: traefik}
    spec:
      containers:
        - name: traefik
          image: traefik:v3.7.1
          args: [--ping, "--entrypoints.traefik.address=:8080", --global.checknewversion=false]
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {port: http, path: /ping}
            periodSeconds: 2
---
apiVersion: v1
kind: Service
metadata:
  name: traefik
spec:
  selector: {app: traefik}
  ports:
    - {name: http, port: 80, targetPort: http}
