# A mistake: looks at one container, and at no request.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: first-container-limits
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  reinvocationPolicy: Never
  matchConditions:
    - name: has-no-limits
      expression: '!has(object.spec.containers[0].resources.limits)'
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |
          [JSONPatch{op: "add", path: "/spec/containers/0/resources/limits", value: {"cpu": "500m", "memory": "256Mi"}}]
