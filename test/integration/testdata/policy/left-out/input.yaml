apiVersion: v1
kind: Pod
metadata: {name: web, labels: {for: web}}
spec: {containers: [{name: main, image: main}]}
---
{apiVersion: example.com/v1, kind: Gadget, metadata: {name: g}, spec: {}}
