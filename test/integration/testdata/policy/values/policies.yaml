apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: message}
spec:
  matchConstraints:
    objectSelector: {matchExpressions: [{key: for, operator: DoesNotExist}]}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  paramKind: {apiVersion: v1, kind: ConfigMap}
  validations:
    - expression: |
        false
      messageExpression: |
        'User "' + object.spec.containers[0].args[0].split("=")[1] + '" has ' + params.data.token +
          " " + object.spec.containers[0].env[0].value + " " + object.metadata.annotations.note
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: message}
spec:
  policyName: message
  validationActions: [Deny]
  paramRef: {name: settings, parameterNotFoundAction: Deny}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {token: MARK1}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: key}
spec:
  matchConstraints:
    objectSelector: {matchExpressions: [{key: for, operator: DoesNotExist}]}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  validations:
    - expression: |
        object.metadata.annotations[object.spec.containers[0].env[0].value] == "MARK2"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: key}
spec:
  policyName: key
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: regexp}
spec:
  matchConstraints:
    objectSelector: {matchExpressions: [{key: for, operator: DoesNotExist}]}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  validations:
    - expression: |
        "a".matches("(" + object.spec.containers[0].env[0].value)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: regexp}
spec:
  policyName: regexp
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: audit}
spec:
  matchConstraints:
    objectSelector: {matchExpressions: [{key: for, operator: DoesNotExist}]}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  validations:
    - expression: |
        true
  auditAnnotations: [{key: a, valueExpression: 'string(url(object.spec.containers[0].env[0].value).getHost())'}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: audit}
spec:
  policyName: audit
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: literals}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  reinvocationPolicy: IfNeeded
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: |
          Object{spec: Object.spec{containers: [Object.spec.containers{name: "main",
            env: [Object.spec.containers.env{name: "KEY", value: false ? request.name : "MARK3"}],
            livenessProbe: Object.spec.containers.livenessProbe{
              httpGet: Object.spec.containers.livenessProbe.httpGet{port: 80, path: "/MARK4"}}}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: literals}
spec:
  policyName: literals
