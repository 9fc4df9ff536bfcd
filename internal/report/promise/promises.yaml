# The promises that a report answers first. Every claim of `haruspex list` is here once, and a test checks that.
#
# A promise holds only if all its claims are proven on the real thing in one run. So keep out a claim that most clusters
# skip, or that needs another profile than the rest: give it a promise of its own, or put it under `outside`.
# promise.go describes the fields.

promises:
  - title: Containers cannot reach the node
    when: "with hostUsers: false and no hostPath"
    about: >-
      Root in such a pod has no privilege on the node or over other such pods, even after a simulated escape. It can
      still reach the node's ports. The claims do not show that your pods have these settings, and they try no kernel
      vulnerability.
    claims:
      - escape/capabilities-stay-inside
      - escape/neighbour-pod-denied
      - escape/no-new-privs-blocks-suid
      - escape/node-file-denied
      - escape/node-process-denied
      - escape/suid-stays-inside
      - userns/host-namespaces-refused
      - userns/ranges-are-disjoint
      - userns/root-is-remapped
    hazards:
      - escape/suid-on-hostpath-is-real-root
      - userns/hostpath-is-not-protected
      - userns/unknown-field-is-dropped

  - title: Escapes gain no control or secrets
    when: "with hostUsers: false"
    about: >-
      Root that escapes a pod with this setting gets none of the means to take over the node or its other pods that
      the claims try. It can still connect to services on the node's loopback.
    claims:
      - escape/neighbour-secrets-denied
      - escape/node-controls-denied
      - escape/node-network-and-ipc-denied
      - userns/seccomp-still-filters
    hazards:
      - escape/node-loopback-is-reachable
      - userns/sys-admin-widens-seccomp

  - title: Policies mutate as written
    about: >-
      MutatingAdmissionPolicies change the pods that they match, once, and leave the rest alone. The claims use the
      policies that come with Haruspex, not yours.
    claims:
      - admission/apply-configuration
      - admission/default-limits
      - admission/duplicate-env-is-mutated
      - admission/failure-policy
      - admission/match-conditions
      - admission/matches-webhook
      - admission/parameters
      - admission/reinvocation
      - admission/sidecar-injected
    hazards:
      - admission/empty-list-is-dropped
      - admission/first-container-default-is-unsafe
      - admission/operation-list-is-rejected
      - admission/recreated-policy-misses-parameters
      - admission/typed-list-panics
      - admission/unbound-policy-does-nothing

  - title: GPU shares hold
    about: A pod gets its share of a GPU and no more, and cannot take another tenant's share.
    claims:
      - gpu/compute-share-holds
      - gpu/limit-holds-in-sandbox
      - gpu/memory-limit-holds
      - gpu/neighbour-is-unharmed
      - gpu/no-oversubscription
      - gpu/no-request-no-device
      - gpu/other-allocators-count
      - gpu/share-comes-back
      - gpu/works-unprivileged
    unless:
      - gpu/preload-limit-is-not-a-boundary
    hazards:
      - gpu/misnamed-resource-never-schedules

  - title: GPU tenants are kept apart
    about: A tenant does not find another's data in the GPU memory that it gets, and survives another's crash.
    claims:
      - gpu/crash-is-contained
      - gpu/freed-memory-is-cleared

  - title: Large lists are cheap
    about: >-
      An API server streams a large list, so that slow or many clients do not exhaust its memory. The claims test
      temporary API servers, never the cluster's own, so this is at best partly shown.
    claims:
      - streaming/first-byte
      - streaming/list-memory
      - streaming/lists-come-from-cache
      - streaming/memory-stays-flat
      - streaming/protobuf-and-custom-resources
      - streaming/survives-memory-limit
      - streaming/watch-list
    hazards:
      - streaming/some-formats-still-buffer

  - title: Autoscalers follow load
    about: >-
      The HorizontalPodAutoscaler, KEDA and Knative add replicas under load, keep to their bounds, and scale down
      again.
    claims:
      - autoscale/hpa-follows-cpu
      - autoscale/keda-fallback
      - autoscale/keda-fallback-on-each-loss
      - autoscale/keda-follows-load
      - autoscale/keda-respects-bounds
      - autoscale/keda-scales-from-zero
      - autoscale/knative-scales-from-zero
    hazards:
      - autoscale/lost-metric-scales-down
      - autoscale/lost-secret-starts-no-fallback

  - title: Sandboxes are closed
    when: when made from a template
    about: >-
      An agent sandbox reaches only what its template lists. It has its own kernel and files, no API token, and
      limits on its resources and its lifetime.
    claims:
      - sandbox/egress-blocked
      - sandbox/egress-blocked-when-isolated
      - sandbox/filesystem-is-private
      - sandbox/ingress-blocked
      - sandbox/kernel-isolated
      - sandbox/no-api-credentials
      - sandbox/resources-limited
      - sandbox/time-limited
      - sandbox/api-server-is-blocked
      - sandbox/disk-limited
      - sandbox/default-policy-blocks-pods
      - sandbox/perimeter-is-closed
      - sandbox/pool-gives-fresh-pods
    hazards:
      - sandbox/bare-sandbox-is-open
      - sandbox/processes-are-unlimited
      - sandbox/own-node-is-reachable
      - sandbox/default-policy-allows-internet

  - title: Network policies stop egress
    when: to pods and outside
    about: >-
      A pod reaches only what its NetworkPolicy allows, from its first packet. The claims do not show that your pods
      have a policy.
    claims:
      - egress/allowlist
      - egress/default-deny
      - egress/no-startup-gap
      - egress/outside-blocked
    hazards:
      - egress/dns-is-a-channel
      - egress/open-connections-survive
      - egress/own-node-is-reachable

  - title: Domain allowlists hold
    about: >-
      A sandbox under a rule that lists a domain name reaches that name, and cannot look up any other. This needs
      Cilium.
    claims:
      - sandbox/domain-allowlist
      - sandbox/dns-is-filtered

  - title: Gateways route as configured
    about: >-
      Gateway API routes send HTTP and gRPC requests to the stated backends, and cross a namespace only with a
      grant.
    claims:
      - gateway/cross-namespace-needs-grant
      - gateway/grpc-routing
      - gateway/ingress-migration-is-equivalent
      - gateway/weighted-split

  - title: Services cross clusters only when exported
    about: >-
      A Service that a second cluster exports can be reached and takes over after a failure. Any other cannot be
      reached by its clusterset name.
    claims:
      - multicluster/fails-over
      - multicluster/service-is-imported
      - multicluster/unexported-is-unreachable

  - title: Protections survive faults
    about: >-
      User namespaces, policies, GPU shares, sandbox deadlines, watches and autoscalers keep working when components
      are killed or cut off.
    claims:
      - chaos/autoscaler-recovers
      - chaos/egress-holds-without-agent
      - chaos/gpu-books-survive-restart
      - chaos/no-unmutated-pod-across-restart
      - chaos/policy-survives-webhook-outage
      - chaos/sandbox-expires-after-outage
      - chaos/userns-survives-restarts
      - chaos/watch-list-is-complete

  - title: AI workloads are supported
    about: >-
      Jobs start whole or not at all, a training operator works, requests reach their model, and pods with GPUs are
      kept apart, measured and scaled. This is only a part of CNCF's AI Conformance.
    claims:
      - ai/gang-is-all-or-nothing
      - ai/gpu-metrics-follow-use
      - ai/gpu-pods-follow-load
      - ai/header-chooses-model
      - ai/operator-reconciles
      - ai/operator-webhook-validates
      - ai/other-pods-gpu-is-hidden
      - ai/service-metrics-are-collected

outside:
  - why: They say what a protection costs, or how it is built, and not whether it works.
    claims:
      - userns/overhead-is-small
      - userns/volumes-keep-ownership
      - admission/faster-than-webhook
      - egress/enforced-in-ebpf

  - why: They test Haruspex, and not the cluster.
    claims:
      - audit/actions-are-recorded
      - audit/drift-is-detected
      - audit/overhead-is-small

  - why: They describe the Kubernetes release and its settings.
    claims:
      - apiserver/alpn-selects-http2
      - release/add-ons-are-not-built-in
      - release/feature-stages
      - tuning/etcd-quota-and-request-size
      - tuning/inflight-limits
      - tuning/most-allocated-packs
    hazards:
      - tuning/scheduler-v1beta3-is-gone
      - tuning/unknown-gate-stops-apiserver

  - why: They test single features, and their statements say it best.
    claims:
      - dra/burst-is-not-oversold
      - dra/consumable-capacity
      - dra/device-taints
      - dra/other-accelerators
      - dra/prioritized-list
      - gpu/limit-holds-on-every-card
      - gpu/mig-slice-holds
      - kubelet/fine-grained-authz
      - pods/image-update-in-place
      - pods/native-sidecar
      - pods/resize-in-place
      - selinux/change-policy-is-validated
      - selinux/start-time-is-flat
      - selinux/volume-mounted-with-context
      - userns/full-pool-stays-disjoint
      - wasm/has-no-ambient-access
      - wasm/module-runs
    hazards:
      - dra/fitting-pod-is-refused
      - kubelet/proxy-still-execs
      - selinux/shared-volume-labels-conflict
      - userns/last-range-cannot-start
      - wasm/module-opens-sockets
