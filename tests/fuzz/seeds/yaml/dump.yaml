---
---
apiVersion: v1
items:
- kind: Pod
  metadata: {name: installer-6-node, namespace: etcd, labels: {app: installer}}
  spec: {nodeName: node, restartPolicy: Never, containers: [{name: main}]}
  status:
    conditions: [{type: Ready, status: True, lastTransitionTime: 2026-12-25 11:49:11+00:00}]
    containerStatuses:
    - {name: main, restartCount: !!int "2", state: {terminated: {exitCode: 1}}, lastState: ~}
    phase: Running
kind: List
