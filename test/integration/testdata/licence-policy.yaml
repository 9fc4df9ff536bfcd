# Puts a licence key first among a pod's variables, every time. One key of its Secret has no value.
apiVersion: v1
kind: Secret
metadata: {name: licence}
stringData: {optional: null, key: MARKLICENCE}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: licence}
spec:
  paramKind: {apiVersion: v1, kind: Secret}
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  reinvocationPolicy: Never
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [JSONPatch{op: "add", path: "/spec/containers/0/env/0",
          value: Object.spec.containers.env{name: "APM_LICENCE", value: params.data.key}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: licence}
spec:
  policyName: licence
  paramRef: {name: licence, namespace: default, parameterNotFoundAction: Deny}
