version: 1
waivers:
  - claim: egress/no-startup-gap
    reason: Our policy agent lets a new pod's first packets out. It is replaced in June.
    owner: platform team
    expires: 2027-06-30
    covers: [refuted] # the default; inconclusive and skipped may be listed too
