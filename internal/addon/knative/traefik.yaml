# The networking layer is a Traefik of its own, since its Knative provider needs Knative's CRDs from the start.
apiVersion: v1
kind: Service
metadata: {name: traefik, namespace: knative-serving}
spec:
  selector: {app: traefik}
  ports: [{name: http2, port: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: traefik, namespace: knative-serving}
spec:
  selector:
    matchLabels: {app: traefik}
  template:
    metadata:
      labels: {app: traefik}
    spec:
      serviceAccountName: controller
      terminationGracePeriodSeconds: 1
      containers:
        - name: traefik
          image: haruspex.invalid/traefik
          args:
            - --global.checkNewVersion=false
            - --providers.providersThrottleDuration=100ms
            - --entryPoints.private.address=:80
            - --experimental.knative=true
            - --providers.knative.privateEntrypoints=private
            - --providers.knative.privateService.name=traefik
            - --providers.knative.privateService.namespace=knative-serving
          resources:
            requests: {cpu: 10m}
          readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 1}
