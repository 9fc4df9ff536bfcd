version: 1
open:
  - from: Deployment/agent
    to: [dns, Service/db]
  - from: Deployment/agent
    to: 203.0.113.0/24
    ports: [443]
closed:
  - from: workloads
    to: [internet except 203.0.113.0/24, 169.254.169.254]
  - from: StatefulSet/db
    to: [Deployment/agent, dns, api-server]
