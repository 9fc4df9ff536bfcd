apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, namespace: shop}
spec:
  replicas: 2
---
# No input is a Pod called cart, so this stands for the pods of the Deployment.
apiVersion: v1
kind: Pod
metadata: {name: cart, namespace: shop}
spec:
  initContainers:
    - {name: log-shipper, restartPolicy: Always}
