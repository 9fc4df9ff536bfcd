# For `haruspex export oscal` and `haruspex export csv`: --mapping examples/controls.yaml
version: 1
frameworks:
  - id: platform-baseline
    title: Platform security baseline
    source: an example
    controls:
      - id: PB-1
        summary: Root in a tenant's pod is not root on the node.
        shows: User namespaces work. Whether tenants must use them is not examined.
        claims:
          - userns/root-is-remapped
          - escape/node-file-denied
      - id: PB-2
        summary: Tenants' images are signed.
