apiVersion: v1
kind: Namespace
metadata:
  name: haruspex-exporter
---
apiVersion: v1
kind: Service
metadata:
  name: emulated-exporter
  namespace: haruspex-exporter
spec:
  selector: {app: emulated-exporter}
  ports: [{name: metrics, port: 9400}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: emulated-exporter
  namespace: haruspex-exporter
spec:
  selector:
    matchLabels: {app: emulated-exporter}
  template:
    metadata:
      labels: {app: emulated-exporter}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      hostPID: true # an emulated GPU is busy while a process that has it open is running
      containers:
        - name: exporter
          image: haruspex.invalid/gpu-emulator
          args: [emulated-exporter, live]
          securityContext:
            capabilities: {add: [SYS_PTRACE]} # to list other users' open files
          readinessProbe: {tcpSocket: {port: 9400}, periodSeconds: 1}
          volumeMounts:
            - {name: cards, mountPath: /var/lib/haruspex-emulator, readOnly: true}
      volumes:
        - {name: cards, hostPath: {path: /var/lib/haruspex-emulator, type: DirectoryOrCreate}}
