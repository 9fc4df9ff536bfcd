# A checklist in CNCF's form. The descriptions are not CNCF's.
metadata:
  kubernetesVersion: v1.36
  platformName: Café Platform (Beta)
  platformVersion: 1.10
  vendorName: Example
  websiteUrl: https://example.com
  documentation_url: https://example.com/docs
  description: "A platform: for tests"
  contactEmailAddress: team@example.com
  k8sConformanceUrl: https://github.com/cncf/k8s-conformance/tree/master/v1.36/example

spec:
  scheduling:
    - {id: gang_scheduling, description: Gangs., level: MUST, status: "", evidence: [], notes: ""}
    - {id: cluster_autoscaling, description: Nodes., level: MUST, status: "", evidence: [], notes: ""}
    - {id: pod_autoscaling, description: Pods., level: MUST}
  accelerators:
    - {id: gpu_sharing, description: Shares., level: SHOULD}
    - {id: virtualized_accelerator, description: Virtual GPUs., level: SHOULD}
    - {id: accelerator_metrics, description: GPU metrics., level: MUST}
    - {id: secure_accelerator_access, description: Access., level: MUST}
  serving:
    - {id: ai_inference, description: Gateways., level: MUST}
    - {id: ai_service_metrics, description: Service metrics., level: MUST}
    - {id: robust_controller, description: Operators., level: MUST}
