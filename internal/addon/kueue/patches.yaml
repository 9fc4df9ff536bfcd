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
          args: [--config=/config/config.yaml]
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          livenessProbe: null
          readinessProbe: {initialDelaySeconds: 0, periodSeconds: 1, timeoutSeconds: 10}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: cert, mountPath: /tmp/k8s-webhook-server/serving-certs}
      volumes:
        - {name: config, configMap: {name: config}}
        - {name: cert, secret: {secretName: webhook-server-cert}}
---
# The pods and workloads of other claims must not depend on Kueue.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: mutating-webhook-configuration}
webhooks:
  - {name: mpod.kb.io, $patch: delete}
  - {name: mdeployment.kb.io, $patch: delete}
  - {name: mstatefulset.kb.io, $patch: delete}
  - {name: mjobset.kb.io, $patch: delete}
  - {name: mtrainjob.kb.io, $patch: delete}
  - {name: mjob.kb.io, objectSelector: {matchExpressions: [{key: kueue.x-k8s.io/queue-name, operator: Exists}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: validating-webhook-configuration}
webhooks:
  - {name: vpod.kb.io, $patch: delete}
  - {name: vdeployment.kb.io, $patch: delete}
  - {name: vstatefulset.kb.io, $patch: delete}
  - {name: vjobset.kb.io, $patch: delete}
  - {name: vtrainjob.kb.io, $patch: delete}
  - {name: vjob.kb.io, objectSelector: {matchExpressions: [{key: kueue.x-k8s.io/queue-name, operator: Exists}]}}
