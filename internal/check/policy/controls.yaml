# Each control policy has one fault that the check must find. They match only the ConfigMaps of controls.go.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: planted-drift}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE],
        resourceNames: [haruspex-admitted]}
  reinvocationPolicy: Never
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |
          [JSONPatch{op: "add", path: "/metadata/annotations", value: {"haruspex.dev/planted-drift":
            object.metadata.?annotations[?"haruspex.dev/planted-drift"].orValue("") + "x"}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: planted-drift}
spec: {policyName: planted-drift}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: planted-denial}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE],
        resourceNames: [haruspex-admitted, haruspex-denied, haruspex-undenied]}
  validations:
    - expression: request.operation == "CREATE" && object.metadata.name != "haruspex-denied"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: planted-denial}
spec: {policyName: planted-denial, validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: planted-error}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE],
        resourceNames: [haruspex-admitted]}
  validations:
    - expression: object.absent == 1
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: planted-error}
spec: {policyName: planted-error, validationActions: [Deny]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: planted-unmatched}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE],
        resourceNames: [haruspex-admitted]}
  matchConditions: [{name: never, expression: "false"}]
  validations:
    - expression: "true"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: planted-unmatched}
spec: {policyName: planted-unmatched, validationActions: [Deny]}
