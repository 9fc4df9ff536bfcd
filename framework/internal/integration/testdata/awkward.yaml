# Objects for which two dry runs give two answers, or whose name is taken.
{apiVersion: v1, kind: Namespace, metadata: {name: awkward}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner, namespace: awkward}}
---
apiVersion: v1
kind: Pod
metadata: {generateName: worker-, namespace: awkward}
spec: {serviceAccountName: runner, containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: Service
metadata: {name: front, namespace: awkward}
spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]}
---
apiVersion: batch/v1
kind: Job
metadata: {generateName: once-, namespace: awkward}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: main}]}}}
---
apiVersion: v1
kind: Secret
metadata: {name: exported, uid: 1b4e28ba-2fa1-11d2-883f-0016d3cca427, resourceVersion: "7"}
stringData: {password: hunter2}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: widget}, spec: {colour: red}}
