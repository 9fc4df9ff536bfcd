apiVersion: v1
kind: Pod
metadata: {name: exempting, labels: {for: exempting}}
spec: {containers: [{name: main, image: "example.com/main:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: stamped, labels: {for: stamped}}
spec: {containers: [{name: main, image: "example.com/main:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: permitted, labels: {for: permitted}}
spec: {containers: [{name: main, image: "example.com/main:1"}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: controllers}
spec:
  template:
    metadata: {labels: {for: controllers}}
    spec: {restartPolicy: Never, containers: [{name: main, image: "example.com/main:1"}]}
