apiVersion: v1
kind: Pod
metadata: {name: warned, labels: {for: warned}}
spec: {containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: Pod
metadata: {name: audited, labels: {for: audited}}
spec: {containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: Pod
metadata: {name: errs, labels: {for: errs}}
spec: {containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: Pod
metadata: {name: unmatched, labels: {for: unmatched}}
spec: {containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: Pod
metadata: {name: by-another, labels: {for: denied}, annotations: {haruspex.dev/denied-by: warns}}
spec: {containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: Pod
metadata: {name: other-words, labels: {for: denied}, annotations: {haruspex.dev/denied-message: MARK third rule}}
spec: {containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: Pod
metadata: {name: second-rule, labels: {for: denied},
  annotations: {haruspex.dev/denied-by: denies, haruspex.dev/denied-message: for second-rule}}
spec: {containers: [{name: main, image: main}]}
