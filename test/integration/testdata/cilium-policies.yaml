# Each form of rule that `check egress` exercises on Cilium. The cluster must agree with the model on all of them.
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: lake, labels: {team: data}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, labels: {app: web}},
  spec: {serviceAccountName: front, containers: [{name: main, image: web}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: job, namespace: shop, labels: {app: job}},
  spec: {containers: [{name: main, image: job}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: db, namespace: lake, labels: {app: db}},
  spec: {containers: [{name: main, image: db, ports: [{name: sql, containerPort: 5432}]}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: db, namespace: lake}, spec: {selector: {app: db}, ports: [{port: 5432}]}}
---
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata: {name: shop, namespace: shop}
specs:
  - endpointSelector: {matchLabels: {app: web}}
    egress:
      - toEndpoints: [{matchLabels: {"k8s:io.kubernetes.pod.namespace": kube-system, "k8s:k8s-app": kube-dns}}]
        toPorts: [{ports: [{port: "53", protocol: ANY}]}]
      - toServices: [{k8sService: {serviceName: db, namespace: lake}}]
      - toEndpoints: [{}]
        toPorts: [{ports: [{port: "8000", endPort: 8100, protocol: TCP}]}]
      - toCIDRSet: [{cidr: 203.0.113.0/24, except: [203.0.113.128/25]}, {cidr: "2001:db8::/32"}]
      - toEntities: [kube-apiserver]
        toPorts: [{ports: [{port: "6443", protocol: TCP}]}]
    ingress:
      - fromEntities: [world]
        toPorts: [{ports: [{port: "443", protocol: TCP}]}]
      - fromEntities: [cluster]
        toPorts: [{ports: [{port: "0", protocol: UDP}]}]
    ingressDeny:
      - fromCIDR: [198.51.100.0/24]
  - endpointSelector: {matchLabels: {app: job}}
    egress:
      - toEndpoints: [{matchLabels: {io.cilium.k8s.namespace.labels.team: data}}]
      - toEndpoints: []
        toPorts: [{ports: [{port: "1"}]}]
      - toPorts: [{ports: [{port: "123", protocol: UDP}]}]
    egressDeny:
      - toEntities: [all]
        toPorts: [{ports: [{port: "22", protocol: TCP}]}]
---
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata: {name: db, namespace: lake}
spec:
  endpointSelector: {}
  ingress:
    - fromEndpoints:
        - matchLabels: {io.cilium.k8s.policy.serviceaccount: front}
          matchExpressions: [{key: io.kubernetes.pod.namespace, operator: Exists}]
      toPorts: [{ports: [{port: sql, protocol: TCP}]}]
    - fromEndpoints: [{matchLabels: {io.kubernetes.pod.namespace: shop, app: job}}]
  egress: [{}]
---
apiVersion: cilium.io/v2
kind: CiliumClusterwideNetworkPolicy
metadata: {name: guard}
spec:
  endpointSelector: {matchExpressions: [{key: io.kubernetes.pod.namespace, operator: NotIn, values: [kube-system]}]}
  enableDefaultDeny: {egress: false, ingress: false}
  egressDeny:
    - toCIDR: [169.254.169.254/32]
  ingressDeny:
    - fromEndpoints: [{matchLabels: {app: guest}}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: db, namespace: lake}
spec:
  podSelector: {matchLabels: {app: db}}
  egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}], ports: [{port: 9, protocol: SCTP}]}]
