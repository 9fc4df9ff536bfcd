apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  containers:
    - {name: web, image: "example.com/web:2"}
---
apiVersion: v1
kind: Pod
metadata: {name: scratch}
spec:
  containers:
    - {name: shell, image: "example.com/shell:1"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, namespace: shop}
spec:
  selector:
    matchLabels: {app: cart}
  template:
    metadata:
      labels: {app: cart}
    spec:
      containers:
        - {name: cart, image: "example.com/cart:7"}
