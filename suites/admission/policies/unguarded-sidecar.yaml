# A mistake: adds another sidecar every time that it is invoked.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: unguarded-sidecar
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  reinvocationPolicy: IfNeeded
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: |
          Object{spec: Object.spec{initContainers: [Object.spec.initContainers{
            name: "haruspex-sidecar-" + string(size(object.spec.?initContainers.orValue([]))),
            image: object.spec.containers[0].image,
            restartPolicy: "Always"
          }]}}
