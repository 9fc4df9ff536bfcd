resources: [traefik.yaml]
