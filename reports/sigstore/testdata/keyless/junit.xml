<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="haruspex" tests="3" failures="0" errors="0" skipped="0" time="3.418" timestamp="2026-12-31T14:30:37Z">
    <testcase name="check-userns/workloads-are-admitted" classname="check-userns" time="0.143">
      <system-out>The API server admits every workload&#39;s pod with hostUsers: false.</system-out>
    </testcase>
    <testcase name="check-userns/ids-and-volumes-fit" classname="check-userns" time="0.143">
      <system-out>No workload names an id above a pod&#39;s range, or has a volume, device or runtime class that is known to fail in a user namespace or is unknown.</system-out>
    </testcase>
    <testcase name="check-userns/nothing-weakens" classname="check-userns" time="0.144">
      <system-out>No workload has a hostPath, a privileged container or a capability that is meant for the node.</system-out>
    </testcase>
    <system-out>passed: 3 proven</system-out>
  </testsuite>
</testsuites>
