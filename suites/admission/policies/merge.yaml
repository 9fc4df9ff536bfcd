# Merges a label, and a variable into the container called probe.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: merge
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  reinvocationPolicy: Never
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: |
          Object{
            metadata: Object.metadata{labels: {"example.com/mark": "merged"}},
            spec: Object.spec{containers: [Object.spec.containers{
              name: "probe",
              env: [Object.spec.containers.env{name: "HARUSPEX_REGION", value: "north"}]
            }]}
          }
