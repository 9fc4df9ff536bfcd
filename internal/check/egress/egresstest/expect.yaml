open:
  - {from: workloads in shop, to: dns}
  - {from: 198.51.100.0/24, to: Deployment/web}
  - {from: Deployment/web, to: Service/api}
  - {from: Deployment/api, to: Pod/db}
  - {from: Deployment/api, to: 203.0.113.0/25, ports: [443]}
  - {from: Pod/scraper, to: Deployment/api, ports: [9100-9102]}
others: closed
