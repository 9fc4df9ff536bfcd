# A mistake: the empty list that the first mutation adds is gone before the second can append to it.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: two-steps
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  reinvocationPolicy: Never
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: '[JSONPatch{op: "add", path: "/spec/initContainers", value: []}]'
    - patchType: JSONPatch
      jsonPatch:
        expression: |
          [JSONPatch{
            op: "add",
            path: "/spec/initContainers/-",
            value: Object.spec.initContainers{name: "haruspex-sidecar", image: object.spec.containers[0].image}
          }]
