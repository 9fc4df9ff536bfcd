apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: by-tier}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {for: by-tier}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  validations:
    - expression: |
        true
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: by-tier}
spec:
  policyName: by-tier
  validationActions: [Deny]
  matchResources: {namespaceSelector: {matchLabels: {tier: gold}}}
---
apiVersion: v1
kind: Namespace
metadata: {name: gold, labels: {tier: gold}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: by-priority}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {for: by-priority}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  validations:
    - expression: |
        object.spec.priority < 1000
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: by-priority}
spec:
  policyName: by-priority
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: restricts}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {for: restricts}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [CREATE]}
  reinvocationPolicy: IfNeeded
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: |
          Object{metadata: Object.metadata{labels: {"pod-security.kubernetes.io/enforce": "restricted"}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: restricts}
spec:
  policyName: restricts
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: by-name}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {for: by-name}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [CREATE]}
  reinvocationPolicy: IfNeeded
  matchConditions: [{name: named, expression: 'object.metadata.name == "named"'}]
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: |
          Object{metadata: Object.metadata{labels: {"tier": "silver"}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: by-name}
spec:
  policyName: by-name
---
apiVersion: v1
kind: Namespace
metadata: {name: named, labels: {for: by-name}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: keeps-default}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {for: keeps-default}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [UPDATE]}
  validations:
    - expression: |
        object.metadata.name != "kube-root-ca.crt"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: keeps-default}
spec:
  policyName: keeps-default
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: on-new}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {for: on-new}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [UPDATE]}
  validations:
    - expression: |
        !has(object.metadata.labels.team) || object.metadata.labels.cost != ""
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: on-new}
spec:
  policyName: on-new
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: adds-team}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [CREATE]}
  reinvocationPolicy: IfNeeded
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: |
          Object{metadata: Object.metadata{labels: {"team": object.metadata.name}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: adds-team}
spec:
  policyName: adds-team
  matchResources: {objectSelector: {matchLabels: {for: on-new}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: small}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {for: small}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  validations:
    - expression: |
        object.spec.containers.all(c, !has(c.resources.limits))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: small}
spec:
  policyName: small
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: kubelets}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {for: kubelets}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/status], operations: [UPDATE]}
  validations:
    - expression: request.userInfo.username.startsWith("system:node:")
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: kubelets}
spec:
  policyName: kubelets
  validationActions: [Deny]
