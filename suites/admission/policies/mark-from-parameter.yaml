# Copies a label from its parameter.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: mark-from-parameter
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  reinvocationPolicy: Never
  # Not a ConfigMap: deleting this policy would then stop the API server's only watch on
  # them, and later policies would read stale parameters. ServiceAccounts are always watched.
  paramKind: {apiVersion: v1, kind: ServiceAccount}
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: 'Object{metadata: Object.metadata{labels: {"example.com/mark": params.metadata.labels.tier}}}'
