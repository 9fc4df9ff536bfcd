<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="haruspex" tests="13" failures="0" errors="0" skipped="0" time="58.771" timestamp="2026-12-25T07:53:58Z">
    <testcase name="escape/capabilities-stay-inside" classname="escape" time="15.018">
      <system-out>Even when privileged, a pod with its own user namespace can neither make a device node nor open a kernel-wide setting for writing.</system-out>
    </testcase>
    <testcase name="escape/neighbour-pod-denied" classname="escape" time="32.245">
      <system-out>Root that escapes a pod with its own user namespace cannot reach the process or the files of another such pod.</system-out>
    </testcase>
    <testcase name="escape/no-new-privs-blocks-suid" classname="escape" time="11.998">
      <system-out>With allowPrivilegeEscalation: false, a setuid-root program gives no root at all.</system-out>
    </testcase>
    <testcase name="escape/node-file-denied" classname="escape" time="14.783">
      <system-out>Root that escapes a pod with its own user namespace can neither read nor write a root-only file on the node.</system-out>
    </testcase>
    <testcase name="escape/node-process-denied" classname="escape" time="22.905">
      <system-out>Root that escapes a pod with its own user namespace can neither signal nor inspect a root process on the node.</system-out>
    </testcase>
    <testcase name="escape/suid-on-hostpath-is-real-root" classname="escape" time="26.233">
      <system-out>A setuid program that pod root writes to a hostPath gives real root on the node, user namespace or not.</system-out>
    </testcase>
    <testcase name="escape/suid-stays-inside" classname="escape" time="15.207">
      <system-out>In a pod with its own user namespace, a setuid-root program gives root of that namespace only.</system-out>
    </testcase>
    <testcase name="userns/host-namespaces-refused" classname="userns" time="0.773">
      <system-out>The API server refuses hostNetwork, hostPID and hostIPC in a pod with its own user namespace.</system-out>
    </testcase>
    <testcase name="userns/hostpath-is-not-protected" classname="userns" time="17.863">
      <system-out>A user namespace does not protect a hostPath: pod root reads and writes the node&#39;s root-only files there.</system-out>
    </testcase>
    <testcase name="userns/ranges-are-disjoint" classname="userns" time="18.631">
      <system-out>Pods with their own user namespaces on one node get ranges of users and groups that do not overlap.</system-out>
    </testcase>
    <testcase name="userns/root-is-remapped" classname="userns" time="8.729">
      <system-out>Seen from the node, root in a pod with its own user namespace is an unprivileged user.</system-out>
    </testcase>
    <testcase name="userns/unknown-field-is-dropped" classname="userns" time="13.421">
      <system-out>securityContext.namespaceOptions, which guides give for user namespaces, is no field: without strict validation it is dropped and the pod runs unprotected.</system-out>
    </testcase>
    <testcase name="userns/volumes-keep-ownership" classname="userns" time="16.100">
      <system-out>In a pod with its own user namespace, files in emptyDir, Secret, projected and persistent volumes are readable and have the same owner inside and on disk.</system-out>
    </testcase>
  </testsuite>
</testsuites>
