apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec: {hostNetwork: false, containers: [{name: main, resources: {limits: {cpu: 0.5}}}]}
