{apiVersion: v1, kind: Pod, metadata: {name: growing, labels: {tier: gold}}}
