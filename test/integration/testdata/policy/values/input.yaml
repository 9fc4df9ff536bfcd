apiVersion: v1
kind: Pod
metadata: {name: web, annotations: {note: MARK5 and MARK6}}
spec:
  containers:
    - {name: main, image: main, args: [--user=MARK7], env: [{name: PASSWORD, value: MARK8}]}
---
apiVersion: v1
kind: Pod
metadata: {name: literals, labels: {for: literals}}
spec: {containers: [{name: main, image: "example.com/main:1"}]}
