apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: sidecar}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  reinvocationPolicy: IfNeeded
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConditions:
    - {name: absent, expression: '!object.spec.?initContainers.orValue([]).exists(c, c.name == "proxy")'}
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: |
          Object{spec: Object.spec{initContainers: [Object.spec.initContainers{
            name: "proxy", image: params.data.image, restartPolicy: "Always"}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: sidecar}
spec:
  policyName: sidecar
  paramRef: {name: settings, namespace: default, parameterNotFoundAction: Deny}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {image: "example.com/proxy:1", replicas: "5"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: label}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: ["*"], apiVersions: [v1], resources: ["*"], operations: [CREATE, UPDATE]}
  reinvocationPolicy: IfNeeded
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: |
          Object{metadata: Object.metadata{labels: {"managed": "yes"}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: label}
spec:
  policyName: label
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: replicas}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: ["apps"], apiVersions: [v1], resources: [deployments, deployments/scale], operations: [CREATE, UPDATE]}
  paramKind: {apiVersion: v1, kind: ConfigMap}
  validations:
    - expression: |
        object.spec.replicas <= int(params.data.replicas)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: replicas}
spec:
  policyName: replicas
  validationActions: [Deny]
  paramRef: {name: settings, namespace: default, parameterNotFoundAction: Deny}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: registry}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/ephemeralcontainers], operations: [CREATE, UPDATE]}
  validations:
    - expression: |
        (object.spec.containers + object.spec.?initContainers.orValue([]) +
          object.spec.?ephemeralContainers.orValue([])).all(c, c.image.startsWith("example.com/"))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: registry}
spec:
  policyName: registry
  validationActions: [Deny]
  matchResources:
    namespaceSelector: {matchExpressions: [{key: exempt, operator: DoesNotExist}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: labelled}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
      - {apiGroups: ["apps"], apiVersions: [v1], resources: ["*"], operations: [CREATE, UPDATE]}
  validations:
    - expression: |
        "app" in object.metadata.?labels.orValue({})
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: labelled}
spec:
  policyName: labelled
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: fixed-app}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: ["*"], apiVersions: [v1], resources: ["*"], operations: [UPDATE]}
  validations:
    - expression: |
        object.metadata.?labels.?app == oldObject.metadata.?labels.?app
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: fixed-app}
spec:
  policyName: fixed-app
  validationActions: [Deny]
