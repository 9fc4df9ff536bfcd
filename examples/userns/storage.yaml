apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: san}
provisioner: san.example.com
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: db, image: registry.example.com/db:1, volumeMounts: [{name: data, mountPath: /data}]}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {storageClassName: san, accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
