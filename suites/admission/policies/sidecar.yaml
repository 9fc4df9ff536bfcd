# Adds a native sidecar. The match condition keeps it from adding a second.
# UPDATE is matched only so that claims can test it. In a copy, match CREATE alone: older pods could not be updated.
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
      expression: '!object.spec.?initContainers.orValue([]).exists(c, c.name == "haruspex-sidecar")'
  variables:
    # The container called probe, or else the first.
    - name: workload
      expression: 'object.spec.containers.filter(c, c.name == "probe")[?0].orValue(object.spec.containers[0])'
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |
          (has(object.spec.initContainers) ? [] : [JSONPatch{op: "add", path: "/spec/initContainers", value: []}]) + [
            JSONPatch{
              op: "add",
              path: "/spec/initContainers/-",
              value: Object.spec.initContainers{
                name: "haruspex-sidecar",
                image: variables.workload.image,
                imagePullPolicy: "Never",
                args: ["idle", "sidecar"],
                restartPolicy: "Always"
              }
            }
          ]
