apiVersion: apps/v1
kind: Deployment
metadata: {name: unguarded, labels: {for: unguarded}}
spec:
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}}
    spec: {containers: [{name: main, image: main}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: nameless}
spec:
  selector: {matchLabels: {for: nameless}}
  template:
    metadata: {labels: {for: nameless}}
    spec: {containers: [{name: main, image: main}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: stuck}
spec:
  selector: {matchLabels: {for: stuck}}
  template:
    metadata: {labels: {for: stuck}}
    spec: {containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: Pod
metadata: {name: injected, labels: {for: injected}}
spec: {containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: Pod
metadata: {name: misspelt, labels: {for: misspelt}}
spec: {containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: Pod
metadata: {name: ordered, labels: {for: ordered}}
spec: {containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: Pod
metadata: {name: no-parameter, labels: {for: no-parameter}}
spec: {containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: Pod
metadata: {name: status, labels: {for: status}}
spec: {containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: Pod
metadata: {name: ignored, labels: {for: ignored}}
spec: {containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: Pod
metadata: {name: ignored-parameter, labels: {for: ignored-parameter}}
spec: {containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: Pod
metadata: {name: growing, labels: {for: growing}}
spec: {containers: [{name: main, image: main, args: [MARKARG], env: [{name: KEY, value: MARKKEY}]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: root, namespace: locked}
spec: {hostPID: true, containers: [{name: main, image: main}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: undeletable, labels: {for: undeletable}}}
