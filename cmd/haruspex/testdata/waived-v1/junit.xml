<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="haruspex" tests="3" failures="0" errors="1" skipped="1" time="1.544" timestamp="2026-12-25T16:44:58Z">
    <testcase name="apiserver/alpn-selects-http2" classname="apiserver" time="0.346">
      <system-out>The API server picks HTTP/2 by ordinary TLS negotiation (ALPN), with no gate or setting.</system-out>
    </testcase>
    <testcase name="gpu/memory-limit-holds" classname="gpu" time="0.347">
      <skipped message="not-checked waived skipped: no ready node has a usable GPU of the provider hami"></skipped>
      <system-out>A pod sees its share of a GPU&#39;s memory, can allocate up to it, and gets out-of-memory beyond it.</system-out>
    </testcase>
    <testcase name="run" classname="haruspex" time="0.000">
      <error message="incomplete">This is only the shard 1/2 of the selected claims.&#xA;gpu/memory-limit-holds is not proven, and is waived until 2027-01-31 by platform team: This cluster has no HAMi yet.&#xA;The waiver of kubelet/proxy-is-exec by platform team expired after 2026-01-31, and excuses nothing.&#xA;1 proven, 1 skipped</error>
    </testcase>
  </testsuite>
</testsuites>
