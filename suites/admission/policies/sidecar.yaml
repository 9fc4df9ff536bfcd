# Adds a native sidecar. The match condition keeps it from adding a second.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: sidecar
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  reinvocationPolicy: IfNeeded
  matchConditions:
    - name: has-no-sidecar
      expression: '!object.spec.?initContainers.orValue([]).exists(c, c.name == "sidecar")'
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |
          (has(object.spec.initContainers) ? [] : [JSONPatch{op: "add", path: "/spec/initContainers", value: []}]) + [
            JSONPatch{
              op: "add",
              path: "/spec/initContainers/-",
              value: Object.spec.initContainers{
                name: "sidecar",
                image: object.spec.containers[0].image,
                imagePullPolicy: "Never",
                args: ["idle", "sidecar"],
                restartPolicy: "Always"
              }
            }
          ]
