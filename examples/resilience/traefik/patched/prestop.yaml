apiVersion: apps/v1
kind: Deployment
metadata:
  name: traefik
spec:
  template:
    spec:
      containers:
        - name: traefik
          lifecycle:
            preStop: {sleep: {seconds: 5}}
