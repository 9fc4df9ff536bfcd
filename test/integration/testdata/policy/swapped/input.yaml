apiVersion: v1
kind: Pod
metadata: {name: by-tier, labels: {for: by-tier}, namespace: gold}
spec: {containers: [{name: main, image: "example.com/main:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: by-tier, labels: {for: by-tier}, namespace: undefined}
spec: {containers: [{name: main, image: "example.com/main:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: by-priority, labels: {for: by-priority}}
spec: {priorityClassName: urgent, containers: [{name: main, image: "example.com/main:1"}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: restricted, labels: {for: restricts}}
---
apiVersion: v1
kind: Pod
metadata: {name: root, labels: {for: root}, namespace: restricted}
spec: {containers: [{name: main, image: "example.com/main:1"}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: named, labels: {for: by-name}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kube-root-ca.crt, labels: {for: keeps-default}}
---
apiVersion: v1
kind: Namespace
metadata: {name: on-new, labels: {for: on-new}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: limits, namespace: limited}
spec: {limits: [{type: Container, default: {cpu: "8"}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: small, labels: {for: small}, namespace: limited}
spec: {containers: [{name: main, image: "example.com/main:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: kubelets, labels: {for: kubelets}}
spec: {containers: [{name: main, image: "example.com/main:1"}]}
