apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: exempting}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {for: exempting}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  matchConditions:
    - name: not-exempt
      expression: '!request.userInfo.groups.exists(g, g in ["system:masters", "ops"])'
  validations:
    - expression: |
        object.spec.volumes.all(v, !has(v.hostPath.path))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: exempting}
spec:
  policyName: exempting
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: stamped}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {for: stamped}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  validations:
    - expression: |
        request.userInfo.username != "system:anonymous"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: stamped}
spec:
  policyName: stamped
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: permitted}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {for: permitted}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  validations:
    - expression: |
        authorizer.requestResource.check("exempt").allowed()
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: permitted}
spec:
  policyName: permitted
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: controllers}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {for: controllers}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  validations:
    - expression: |
        request.userInfo.username.startsWith("system:serviceaccount:kube-system:")
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: controllers}
spec:
  policyName: controllers
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: exempt}
rules: [{apiGroups: [""], resources: [pods], verbs: [exempt]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: exempt}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: exempt}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: ops}]
