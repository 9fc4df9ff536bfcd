# Adds an x to a label at each invocation.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: count-invocations
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  reinvocationPolicy: IfNeeded
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |
          [JSONPatch{
            op: "add",
            path: "/metadata/labels/haruspex.dev~1invocations",
            value: object.metadata.labels[?"haruspex.dev/invocations"].orValue("") + "x"
          }]
