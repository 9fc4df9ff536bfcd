version: 1
waivers:
  - claim: egress/no-startup-gap
    reason: kube-network-policies v0.8.0 does not see a pod's packets until the pod's status has its address.
    owner: the Haruspex project
    expires: 2027-06-30
