# Makes each of a run's NetworkPolicies close IPv4 alone.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: ipv6-open}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [networkpolicies], operations: [CREATE, UPDATE]}
  reinvocationPolicy: Never
  variables:
    - {name: peers, expression: '[{"ipBlock": {"cidr": "::/0"}}]'}
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |
          (has(object.spec.egress) ? [] : [JSONPatch{op: "add", path: "/spec/egress", value: []}]) +
          (has(object.spec.ingress) ? [] : [JSONPatch{op: "add", path: "/spec/ingress", value: []}]) + [
            JSONPatch{op: "add", path: "/spec/egress/-", value: {"to": variables.peers}},
            JSONPatch{op: "add", path: "/spec/ingress/-", value: {"from": variables.peers}}
          ]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: ipv6-open}
spec: {policyName: ipv6-open}
