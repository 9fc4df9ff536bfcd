# The pod called scratch is not here, so it must come out unchanged.
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  initContainers:
    - {name: log-shipper, image: "example.com/log-shipper:1.4", restartPolicy: Always}
  containers:
    - {name: web, image: "example.com/web:2"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, namespace: shop}
spec:
  replicas: 2
  selector:
    matchLabels: {app: cart}
  template:
    metadata:
      labels: {app: cart}
    spec:
      containers:
        - {name: cart, image: "example.com/cart:7"}
