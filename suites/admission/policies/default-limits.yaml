# Gives every container the limits that it lacks, never below its own request.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: default-limits
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  reinvocationPolicy: IfNeeded
  variables:
    - name: limits
      expression: '{"cpu": "500m", "memory": "256Mi"}'
    # Without a request, the API server would raise it to the new limit.
    - name: requests
      expression: '{"cpu": "10m", "memory": "16Mi"}'
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: |
          Object{spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers{
            name: c.name,
            resources: Object.spec.containers.resources{
              requests: variables.requests.transformMap(r, amount, c.resources.?requests[?r].orValue(amount)),
              limits: variables.limits.transformMap(r, amount, c.resources.?limits[?r].orValue(
                quantity(c.resources.?requests[?r].orValue("0")).isGreaterThan(quantity(amount)) ? c.resources.requests[r] : amount))
            }
          })}}
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: |
          Object{spec: Object.spec{initContainers: object.spec.?initContainers.orValue([]).map(c, Object.spec.initContainers{
            name: c.name,
            resources: Object.spec.initContainers.resources{
              requests: variables.requests.transformMap(r, amount, c.resources.?requests[?r].orValue(amount)),
              limits: variables.limits.transformMap(r, amount, c.resources.?limits[?r].orValue(
                quantity(c.resources.?requests[?r].orValue("0")).isGreaterThan(quantity(amount)) ? c.resources.requests[r] : amount))
            }
          })}}
