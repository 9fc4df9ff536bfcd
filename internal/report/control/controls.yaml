# Which claims bear on which control. A language model made this mapping, and no auditor has reviewed it.
# It has only the frameworks' ids. Each summary is our paraphrase, and not the control's text.
#
# Map a claim only if it shows that the cluster does what the control asks. A control with no claims is one that a
# reader might expect here, and for which Haruspex has no evidence. docs/exports.md describes the format.

version: 1
frameworks:
  - id: nist-800-53
    title: NIST SP 800-53 rev. 5
    source: model-labelled
    controls:
      - id: AC-2
        summary: Accounts are managed from creation to removal.
      - id: AC-3
        summary: The system lets each caller do only what it was granted.
        shows: The kubelet allows a caller only the paths that its role grants. Who holds which role is not examined.
        claims:
          - kubelet/fine-grained-authz
      - id: AC-4
        summary: Data moves only along approved paths.
        shows: NetworkPolicies block the flows that they deny. Your own policies are not examined.
        claims:
          - egress/default-deny
          - egress/allowlist
          - egress/no-startup-gap
          - sandbox/ingress-blocked
      - id: AC-6
        summary: Users and processes get no more access than they need.
        shows: >-
          Root in a pod with a user namespace is unprivileged on the node, and a sandbox gets no API token. Your
          workloads and roles are not examined.
        claims:
          - userns/root-is-remapped
          - sandbox/no-api-credentials
      - id: AC-6(8)
        summary: A program cannot run with more privilege than its user has.
        shows: >-
          A setuid program in a pod with a user namespace gives no root on the node, and none at all with
          allowPrivilegeEscalation: false. Pods with a hostPath are not covered.
        claims:
          - escape/no-new-privs-blocks-suid
          - escape/suid-stays-inside
      - id: AC-6(10)
        summary: Unprivileged users cannot perform privileged actions.
        shows: >-
          A pod with a user namespace cannot use root's rights on the node, or join the node's namespaces. Pods with
          a hostPath are not covered.
        claims:
          - escape/node-file-denied
          - escape/node-process-denied
          - escape/capabilities-stay-inside
          - userns/host-namespaces-refused
          - escape/node-controls-denied
          - escape/node-network-and-ipc-denied
      - id: AU-2
        summary: The events that matter are chosen for logging.
      - id: AU-12
        summary: Components write audit records.
      - id: CM-6
        summary: Required settings are defined and applied.
        shows: >-
          Mutating policies can apply a setting to every pod that they match. Which settings you require is not
          examined.
        claims:
          - admission/apply-configuration
          - admission/match-conditions
          - admission/failure-policy
          - admission/default-limits
      - id: CM-7
        summary: Functions, ports and services that are not needed are off.
      - id: CP-9
        summary: Data and configuration are backed up.
      - id: CP-10
        summary: The system returns to working order after a failure.
        shows: Replicas and watches recover after components are killed. No restore from backup is tested.
        claims:
          - chaos/autoscaler-recovers
          - chaos/watch-list-is-complete
      - id: IA-2
        summary: Each user is identified and authenticated.
      - id: RA-5
        summary: Vulnerabilities are looked for and tracked.
      - id: SC-4
        summary: One user cannot get at the data of another through a shared resource.
        shows: >-
          Pods with user namespaces cannot read each other's files, and a sandbox's files do not reach its next
          user. Freed GPU memory holds no data for the next tenant.
        claims:
          - escape/neighbour-pod-denied
          - escape/neighbour-secrets-denied
          - gpu/freed-memory-is-cleared
          - sandbox/filesystem-is-private
          - sandbox/pool-gives-fresh-pods
      - id: SC-5
        summary: Floods of requests do not take the service down.
      - id: SC-6
        summary: Resources are shared out, so that no tenant starves another.
        shows: >-
          The CPU, memory and disk limits of a sandbox hold, and so do shares of GPU memory. A tenant cannot switch
          HAMi's limit off.
        claims:
          - sandbox/resources-limited
          - sandbox/disk-limited
          - gpu/memory-limit-holds
          - gpu/neighbour-is-unharmed
          - gpu/no-oversubscription
          - gpu/other-allocators-count
          - gpu/preload-limit-is-not-a-boundary
      - id: SC-7
        summary: Traffic is controlled at the edge of the system and between its parts.
        shows: >-
          Egress policies keep pods from servers outside the cluster, and sandboxes from what is not listed. Inbound
          traffic from outside is not tested.
        claims:
          - egress/outside-blocked
          - sandbox/egress-blocked
          - sandbox/api-server-is-blocked
          - sandbox/default-policy-blocks-pods
          - sandbox/perimeter-is-closed
          - sandbox/ingress-blocked
      - id: SC-7(5)
        summary: Traffic is refused unless a rule allows it.
        shows: >-
          A default-deny policy blocks egress, and an allowlist opens only what it lists. Whether your namespaces
          have such policies is not examined. Traffic to a pod's own node is not covered.
        claims:
          - egress/default-deny
          - egress/allowlist
          - egress/no-startup-gap
          - egress/outside-blocked
      - id: SC-8
        summary: Data is protected in transit.
      - id: SC-24
        summary: A failure leaves the system in a safe state.
        shows: Network policies, mutating policies and user namespaces hold while components are killed or restarted.
        claims:
          - chaos/egress-holds-without-agent
          - chaos/no-unmutated-pod-across-restart
          - chaos/userns-survives-restarts
      - id: SC-28
        summary: Stored data is protected.
      - id: SC-39
        summary: Each process runs apart from the others.
        shows: >-
          Pods with user namespaces are kept from the node and from each other, and a sandbox has its own kernel.
          Pods without these settings are not covered.
        claims:
          - escape/node-process-denied
          - escape/neighbour-pod-denied
          - userns/ranges-are-disjoint
          - sandbox/kernel-isolated
      - id: SI-2
        summary: Flaws are fixed in good time.
      - id: SI-4
        summary: The system is watched for attacks.

  - id: cis-kubernetes
    title: CIS Kubernetes Benchmark v1.12
    source: model-labelled
    controls:
      - id: CIS 4.2.2
        summary: The kubelet checks what each caller may do.
        shows: The kubelet refuses a caller whose role lacks the path. Its configuration is not read.
        claims:
          - kubelet/fine-grained-authz
      - id: CIS 5.1.1
        summary: Few subjects are cluster administrators.
      - id: CIS 5.1.2
        summary: Few subjects can read Secrets.
      - id: CIS 5.1.6
        summary: Only pods that call the API server get a token.
        shows: A sandbox gets no token by default. Other pods are not examined.
        claims:
          - sandbox/no-api-credentials
      - id: CIS 5.1.10
        summary: Few subjects hold nodes/proxy.
      - id: CIS 5.2.1
        summary: Some admission mechanism enforces pod security.
      - id: CIS 5.2.2
        summary: Privileged containers are mostly refused.
      - id: CIS 5.2.3
        summary: Pods that share the node's process ids are mostly refused.
      - id: CIS 5.2.4
        summary: Pods that share the node's IPC are mostly refused.
      - id: CIS 5.2.5
        summary: Pods on the node's network are mostly refused.
      - id: CIS 5.2.6
        summary: Containers that may gain privileges are mostly refused.
      - id: CIS 5.2.7
        summary: Containers that run as root are mostly refused.
      - id: CIS 5.2.11
        summary: Pods with a hostPath are mostly refused.
      - id: CIS 5.3.1
        summary: The pod network enforces NetworkPolicy.
        shows: >-
          Packets that a policy denies are not delivered, and those that it allows are. Only egress rules are
          tested.
        claims:
          - egress/default-deny
          - egress/allowlist
          - egress/no-startup-gap
          - egress/outside-blocked
      - id: CIS 5.3.2
        summary: Every namespace has a NetworkPolicy.
      - id: CIS 5.6.2
        summary: Pods run under the runtime's seccomp profile.
        shows: >-
          RuntimeDefault refuses new namespaces to a pod with a user namespace. Whether your pods set it is not
          examined.
        claims:
          - userns/seccomp-still-filters
      - id: CIS 5.6.3
        summary: Pods and containers have security settings.
        shows: >-
          allowPrivilegeEscalation: false takes effect. Whether your pods set it is not examined.
        claims:
          - escape/no-new-privs-blocks-suid

  - id: soc2
    title: SOC 2 (2017 Trust Services Criteria)
    source: model-labelled
    controls:
      - id: CC6.1
        summary: Technical barriers guard access to protected data and systems.
        shows: >-
          User namespaces keep pods from the node and from each other, and NetworkPolicies separate them. Whether
          your workloads use them is not examined.
        claims:
          - escape/node-file-denied
          - escape/node-process-denied
          - escape/capabilities-stay-inside
          - userns/root-is-remapped
          - escape/neighbour-pod-denied
          - egress/default-deny
          - egress/allowlist
      - id: CC6.2
        summary: Users are approved before they get credentials, and lose them when they leave.
      - id: CC6.3
        summary: Access follows roles, and is no wider than a role needs.
        shows: The kubelet allows a caller only the paths that its role grants. Who holds which role is not examined.
        claims:
          - kubelet/fine-grained-authz
      - id: CC6.6
        summary: The system is guarded against threats from outside it.
      - id: CC6.7
        summary: Data leaves only for approved places, and is protected on the way.
        shows: >-
          Egress policies keep pods and sandboxes from destinations that are not listed. Encryption is not tested.
          Data that leaves in DNS queries is not covered.
        claims:
          - egress/outside-blocked
          - sandbox/egress-blocked
          - egress/allowlist
          - egress/no-startup-gap
      - id: CC6.8
        summary: Unwanted or harmful software is kept out or found.
      - id: CC7.1
        summary: Changes of configuration and new vulnerabilities are noticed.
      - id: CC7.2
        summary: Components are watched for signs of attack or error.
      - id: CC8.1
        summary: Changes are approved and tested before they go live.
      - id: A1.1
        summary: Capacity is watched, and kept in step with demand.
        shows: Autoscalers add and remove replicas with the load. Capacity planning is not examined.
        claims:
          - autoscale/hpa-follows-cpu
          - autoscale/keda-follows-load
          - autoscale/keda-respects-bounds
      - id: A1.2
        summary: Backups and means of recovery are in place.
      - id: A1.3
        summary: Recovery is tested.
        shows: >-
          Replicas and watches recover after components are killed. Your recovery plan and backups are not tested.
        claims:
          - chaos/autoscaler-recovers
          - chaos/watch-list-is-complete
