apiVersion: apps/v1
kind: Deployment
metadata: {name: many, namespace: shop, labels: {app: web}}
spec:
  replicas: 6
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: "example.com/main:1"}]}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop, labels: {app: other}, annotations: {haruspex.dev/denied-on: UPDATE}}
spec: {type: NodePort, ports: [{port: 80}]}
