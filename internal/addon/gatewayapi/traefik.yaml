# Traefik, for both the Gateway API and Ingress.
# Each has ports and a Service of its own, so that neither answers for the other.
apiVersion: v1
kind: Namespace
metadata: {name: traefik}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: traefik, namespace: traefik}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: haruspex-traefik}
rules:
  - {apiGroups: [""], resources: [namespaces, nodes, services, secrets, configmaps], verbs: [get, list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io, gateway.networking.k8s.io], resources: ["*"], verbs: [get, list, watch]}
  - {apiGroups: [networking.k8s.io, gateway.networking.k8s.io], resources: ["*/status"], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: haruspex-traefik}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: haruspex-traefik}
subjects: [{kind: ServiceAccount, name: traefik, namespace: traefik}]
---
apiVersion: v1
kind: Service
metadata: {name: gateway, namespace: traefik}
spec:
  selector: {app: traefik}
  ports: [{name: http, port: 80}, {name: https, port: 443}]
---
apiVersion: v1
kind: Service
metadata: {name: ingress, namespace: traefik}
spec:
  selector: {app: traefik}
  ports: [{name: http, port: 80, targetPort: 9001}, {name: https, port: 443, targetPort: 9002}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: traefik, namespace: traefik}
spec:
  selector:
    matchLabels: {app: traefik}
  template:
    metadata:
      labels: {app: traefik}
    spec:
      serviceAccountName: traefik
      terminationGracePeriodSeconds: 1
      containers:
        - name: traefik
          image: haruspex.invalid/traefik
          args:
            - --global.checkNewVersion=false
            - --providers.providersThrottleDuration=100ms
            - --entryPoints.gateway.address=:80
            - --entryPoints.gatewaytls.address=:443
            - --providers.kubernetesGateway.statusAddress.hostname=gateway.traefik.svc
            - --entryPoints.ingress.address=:9001
            - --entryPoints.ingress.asDefault=true
            - --entryPoints.ingresstls.address=:9002
            - --entryPoints.ingresstls.asDefault=true
            - --entryPoints.ingresstls.http.tls=true
            - --providers.kubernetesIngress.ingressEndpoint.hostname=ingress.traefik.svc
            # By default Traefik takes /api for a prefix of /apiary, which the Ingress API rules out.
            - --providers.kubernetesIngress.strictPrefixMatching=true
          resources:
            requests: {cpu: 10m}
          readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 1}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: traefik}
spec: {controller: traefik.io/ingress-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: traefik}
spec: {controllerName: traefik.io/gateway-controller}
