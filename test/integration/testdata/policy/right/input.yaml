apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {owner: a}}
  template:
    metadata: {labels: {owner: a}}
    spec: {priorityClassName: high, serviceAccountName: web, containers: [{name: main, image: main}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  selector: {matchLabels: {owner: b}}
  template:
    metadata: {labels: {owner: b}}
    spec: {containers: [{name: main, image: main, volumeMounts: [{name: data, mountPath: /data}]}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: shop}
spec:
  selector: {matchLabels: {owner: c}}
  template:
    metadata: {labels: {owner: c}}
    spec: {containers: [{name: main, image: main}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report, namespace: shop}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        metadata: {labels: {owner: d}}
        spec: {restartPolicy: Never, containers: [{name: main, image: main}]}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: drain, namespace: shop}
spec:
  jobTargetRef:
    template:
      metadata: {labels: {owner: e}}
      spec: {containers: [{name: main, image: main}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: files, namespace: shop, labels: {owner: f}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: metrics, namespace: shop}, spec: {}}
---
{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: web, namespace: shop}, spec: {}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop}
data: {region: MARKEAST}
