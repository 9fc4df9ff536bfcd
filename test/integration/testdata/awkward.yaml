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
---
apiVersion: v1
kind: Pod
metadata: {name: spread, labels: {app: spread}}
spec:
  containers: [{name: main, image: main}]
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {}, matchLabelKeys: [app]}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, imagePullSecrets: [{name: mirror}]}
---
apiVersion: v1
kind: Service
metadata: {name: exported, uid: 2b4e28ba-2fa1-11d2-883f-0016d3cca427}
spec: {clusterIP: 172.20.1.9, clusterIPs: [172.20.1.9], ports: [{port: 80}]}
