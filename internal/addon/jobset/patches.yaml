apiVersion: apps/v1
kind: Deployment
metadata: {name: controller-manager, namespace: system}
spec:
  template:
    metadata:
      annotations: {haruspex.dev/refresh-secrets: ""}
    spec:
      containers:
        - name: manager
          # There is one replica, and on a busy host it would lose its lease and restart.
          args: [--leader-elect=false]
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          livenessProbe: null
          readinessProbe: {initialDelaySeconds: 0, periodSeconds: 1, timeoutSeconds: 10}
          volumeMounts:
            - {name: cert, mountPath: /tmp/k8s-webhook-server/serving-certs}
      volumes:
        - {name: cert, secret: {secretName: webhook-server-cert}}
---
# As in the project's release, its pod webhooks see only its own pods.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: mutating-webhook-configuration}
webhooks:
  - {name: mpod.kb.io, objectSelector: {matchExpressions: [{key: jobset.sigs.k8s.io/jobset-name, operator: Exists}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: validating-webhook-configuration}
webhooks:
  - {name: vpod.kb.io, objectSelector: {matchExpressions: [{key: jobset.sigs.k8s.io/jobset-name, operator: Exists}]}}
