apiVersion: v1
kind: ConfigMap
metadata: {name: config-network, namespace: knative-serving}
data: {ingress-class: traefik.ingress.networking.knative.dev}
---
# Images are side-loaded. Knative takes localhost/NAME, which has no dot or port, for a name in the default registry.
apiVersion: v1
kind: ConfigMap
metadata: {name: config-deployment, namespace: knative-serving}
data: {registries-skipping-tag-resolving: "localhost,index.docker.io", queue-sidecar-cpu-request: 10m}
---
# A revision cannot set this one for itself. The default is 30 s.
apiVersion: v1
kind: ConfigMap
metadata: {name: config-autoscaler, namespace: knative-serving}
data: {scale-to-zero-grace-period: 6s}
---
# Small requests leave a 2-core node room for the claims' pods.
apiVersion: apps/v1
kind: Deployment
metadata: {name: activator, namespace: knative-serving}
spec:
  template:
    spec:
      containers:
        - {name: activator, resources: {requests: {cpu: 10m}}, readinessProbe: {periodSeconds: 1}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: autoscaler, namespace: knative-serving}
spec:
  template:
    spec:
      containers:
        - {name: autoscaler, resources: {requests: {cpu: 10m}}, readinessProbe: {periodSeconds: 1}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: controller, namespace: knative-serving}
spec:
  template:
    spec:
      containers:
        - {name: controller, resources: {requests: {cpu: 10m}}, readinessProbe: {periodSeconds: 1}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: webhook, namespace: knative-serving}
spec:
  template:
    spec:
      containers:
        - {name: webhook, resources: {requests: {cpu: 10m}}}
