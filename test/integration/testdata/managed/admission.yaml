# The control plane's pods cannot be seen.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-mirror-pods}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  validations:
    - expression: '!("kubernetes.io/config.mirror" in object.metadata.?annotations.orValue({}))'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-mirror-pods}
spec: {policyName: no-mirror-pods, validationActions: [Deny]}
---
# Refuses what the AWS VPC CNI would get wrong: a pod with no owner, or named as another is up to the last hyphen,
# and a Service whose selector lacks the label that rules select by.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: vpc-cni}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods, services], operations: [CREATE]}]
  matchConditions:
    - {name: by-a-tenant, expression: 'request.userInfo.username.startsWith("system:serviceaccount:users:")'}
  validations:
    - expression: >-
        request.kind.kind != "Pod" || !("haruspex.dev/role" in object.metadata.labels) ||
        has(object.metadata.ownerReferences) && object.metadata.name.matches("-[0-9a-f]{8}-")
    - expression: >-
        request.kind.kind != "Service" || !("haruspex.dev/name" in object.spec.selector) ||
        "haruspex.dev/role" in object.spec.selector
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: vpc-cni}
spec: {policyName: vpc-cni, validationActions: [Deny]}
---
# As OpenShift's restricted SCCs do: a pod that asks for nothing special gets a user, unless its sender may use anyuid.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: scc}
spec:
  matchConstraints:
    namespaceSelector:
      matchExpressions: [{key: haruspex.dev/run, operator: Exists}]
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  reinvocationPolicy: IfNeeded
  matchConditions:
    - name: no-anyuid
      expression: >-
        !authorizer.group("security.openshift.io").resource("securitycontextconstraints").name("anyuid")
        .check("use").allowed()
    - name: nothing-special
      expression: >-
        !object.spec.?hostPID.orValue(false) && !object.spec.?hostNetwork.orValue(false) &&
        !object.spec.?securityContext.?runAsUser.hasValue() &&
        object.spec.containers.all(c,
          c.?securityContext.?runAsUser.orValue(1000680000) == 1000680000 &&
          !c.?securityContext.?privileged.orValue(false) &&
          !c.?securityContext.?allowPrivilegeEscalation.orValue(false))
  variables:
    - {name: id, expression: 'object.spec.?hostUsers.orValue(true) ? 1000680000 : 1000'}
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: |
          Object{spec: Object.spec{
            securityContext: Object.spec.securityContext{fsGroup: variables.id},
            containers: object.spec.containers.map(c, Object.spec.containers{
              name: c.name,
              securityContext: Object.spec.containers.securityContext{
                runAsUser: variables.id, runAsNonRoot: true, allowPrivilegeEscalation: false
              }
            }),
            initContainers: object.spec.?initContainers.orValue([]).map(c, Object.spec.initContainers{
              name: c.name,
              securityContext: Object.spec.initContainers.securityContext{
                runAsUser: variables.id, runAsNonRoot: true, allowPrivilegeEscalation: false
              }
            })
          }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: scc}
spec: {policyName: scc}
---
# Any other pod takes the privileged SCC, which controllers do not have.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: scc}
spec:
  matchConstraints:
    namespaceSelector:
      matchExpressions: [{key: haruspex.dev/run, operator: Exists}]
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  validations:
    - expression: >-
        object.spec.containers.all(c, c.?securityContext.?runAsUser.orValue(0) == 1000680000) ||
        authorizer.group("security.openshift.io").resource("securitycontextconstraints").name("privileged")
        .check("use").allowed()
      message: unable to validate against any security context constraint
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: scc}
spec: {policyName: scc, validationActions: [Deny]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: privileged-scc}
rules:
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [privileged]
    verbs: [use]
