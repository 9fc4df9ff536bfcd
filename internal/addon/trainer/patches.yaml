apiVersion: apps/v1
kind: Deployment
metadata: {name: kubeflow-trainer-controller-manager}
spec:
  template:
    metadata:
      annotations: {haruspex.dev/refresh-secrets: ""}
    spec:
      containers:
        - name: manager
          args: [--config=/config/config.yaml]
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          livenessProbe: null
          readinessProbe: {initialDelaySeconds: 0, periodSeconds: 1, timeoutSeconds: 10}
          volumeMounts:
            - {name: config, mountPath: /config}
      volumes:
        - {name: config, configMap: {name: kubeflow-trainer-config}}
