# The policy matches only pods. A workload counts as denied if its pods are.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nightly
  namespace: shop
  annotations:
    haruspex.dev/denied-by: no-latest
    haruspex.dev/denied-message: pin the image
spec:
  selector:
    matchLabels: {app: nightly}
  template:
    metadata:
      labels: {app: nightly}
    spec:
      containers:
        - {name: web, image: "example.com/web:latest"}
