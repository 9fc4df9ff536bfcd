# Does to the run's pods what APM agents and service meshes do. IMAGE stands for the probe's image.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: injector}
spec:
  matchConstraints:
    namespaceSelector:
      matchExpressions: [{key: haruspex.dev/run, operator: Exists}]
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  reinvocationPolicy: Never
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: |
          Object{
            metadata: Object.metadata{labels: {"team": "never-in-a-report"}},
            spec: Object.spec{
              volumes: [Object.spec.volumes{name: "never-in-a-report", emptyDir: Object.spec.volumes.emptyDir{}}],
              containers: object.spec.containers.map(c, Object.spec.containers{
                name: c.name,
                env: [Object.spec.containers.env{name: "APM_LICENCE", value: "never-in-a-report"}],
                volumeMounts: [Object.spec.containers.volumeMounts{name: "never-in-a-report", mountPath: "/apm"}]
              })
            }
          }
    - patchType: JSONPatch
      jsonPatch:
        expression: |
          (has(object.spec.initContainers) ? [] : [JSONPatch{op: "add", path: "/spec/initContainers", value: []}]) + [
            JSONPatch{op: "add", path: "/spec/initContainers/-", value: Object.spec.initContainers{
              name: "sidecar", image: "IMAGE", args: ["idle", "never-in-a-report"], restartPolicy: "Always"
            }}
          ]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: injector}
spec: {policyName: injector}
