apiVersion: apps/v1
kind: Deployment
metadata: {name: unowned, namespace: shop,
  annotations: {haruspex.dev/denied-by: owner, haruspex.dev/denied-message: needs an owner}}
spec:
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}}
    spec: {containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: Pod
metadata: {name: unlabelled}
spec: {containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: Pod
metadata: {name: root, namespace: locked, annotations: {haruspex.dev/denied-by: PodSecurity}}
spec: {hostPID: true, containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop, annotations: {haruspex.dev/denied-on: UPDATE}}
data: {region: MARKWEST}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop, annotations: {haruspex.dev/denied-on: DELETE}}
data: {region: MARKWEST}
