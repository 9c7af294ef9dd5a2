# A node agent that must not start before its node's API server has been confirmed ready at revision 12 or
# later. Each pod is created with a scheduling gate, which `installer-guard ungate --watch` on that node lifts.
#
#   kubectl apply -f node-agent.yaml
#   installer-guard ungate --dry-run    # on a node: what its gated pods wait for
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: node-agent
spec:
  selector:
    matchLabels:
      app: node-agent
  template:
    metadata:
      labels:
        app: node-agent
      annotations:
        # <static pod, as `installer-guard status` names it>=<revision>. Without this annotation, the pod
        # waits until no installer pod in its namespace blocks on its node.
        installer-guard/after: kube-apiserver-pod=12
    spec:
      schedulingGates: # on by default since Kubernetes 1.27
        - name: installer-guard/prechecks
      # Only nodes that run `ungate`: on any other, the pod would stay gated for ever.
      nodeSelector:
        node-role.kubernetes.io/control-plane: ""
      tolerations:
        - key: node-role.kubernetes.io/control-plane
          effect: NoSchedule
        - key: node-role.kubernetes.io/master
          effect: NoSchedule
      containers:
        - name: agent
          image: registry.example.com/node-agent:1.0
