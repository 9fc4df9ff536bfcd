<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="haruspex" tests="3" failures="2" errors="0" skipped="1" time="32.681" timestamp="2026-12-31T07:11:39Z">
    <testcase name="check-userns/workloads-are-admitted" classname="check-userns" time="0.127">
      <failure message="refuted: the trial broke the claim: element 1: expected nothing to forbid it, but saw {&#34;workload&#34;:&#34;DaemonSet shop/metrics&#34;,&#34;source&#34;:&#34;workloads.yaml:11 (document 2)&#34;,&#34;admitted&#34;:false,&#34;findings&#34;:[{&#34;effect&#34;:&#34;forbids&#34;,&#34;field&#34;:&#34;spec.hostNetwork&#34;,&#34;why&#34;:&#34;when `hostUsers` is false&#34;},{&#34;effect&#34;:&#34;weakens&#34;,&#34;field&#34;:&#34;volume logs&#34;,&#34;why&#34;:&#34;a hostPath is idmapped, so the pod&#39;s root is the node&#39;s root there&#34;}]}"></failure>
      <system-out>The API server admits every workload&#39;s pod with hostUsers: false.</system-out>
    </testcase>
    <testcase name="check-userns/ids-and-volumes-fit" classname="check-userns" time="0.127">
      <failure message="refuted: the trial broke the claim: element 2: expected nothing to break its start, but saw {&#34;workload&#34;:&#34;CronJob shop/backup&#34;,&#34;source&#34;:&#34;workloads.yaml:23 (document 3)&#34;,&#34;admitted&#34;:true,&#34;findings&#34;:[{&#34;effect&#34;:&#34;breaks&#34;,&#34;field&#34;:&#34;spec.securityContext.runAsUser&#34;,&#34;why&#34;:&#34;1000680000 is above the pod&#39;s last id, 65535&#34;},{&#34;effect&#34;:&#34;breaks&#34;,&#34;field&#34;:&#34;volume target&#34;,&#34;why&#34;:&#34;NFS has no idmapped mounts&#34;}]}"></failure>
      <system-out>No workload names an id above a pod&#39;s range, or mounts a type of volume that is known to have no idmapped mounts.</system-out>
    </testcase>
    <testcase name="check-userns/nothing-weakens" classname="check-userns" time="0.127">
      <skipped message="advisory refuted: the trial broke the claim: element 1: expected nothing to weaken it, but saw {&#34;workload&#34;:&#34;DaemonSet shop/metrics&#34;,&#34;source&#34;:&#34;workloads.yaml:11 (document 2)&#34;,&#34;admitted&#34;:false,&#34;findings&#34;:[{&#34;effect&#34;:&#34;forbids&#34;,&#34;field&#34;:&#34;spec.hostNetwork&#34;,&#34;why&#34;:&#34;when `hostUsers` is false&#34;},{&#34;effect&#34;:&#34;weakens&#34;,&#34;field&#34;:&#34;volume logs&#34;,&#34;why&#34;:&#34;a hostPath is idmapped, so the pod&#39;s root is the node&#39;s root there&#34;}]}"></skipped>
      <system-out>No workload has a hostPath, a privileged container or a capability that is meant for the node.</system-out>
    </testcase>
  </testsuite>
</testsuites>
