apiVersion: v1
kind: Pod
metadata:
  annotations: {}
  labels:
    app: scheduler
  name: scheduler
  namespace: kube-system
spec:
  containers:
  - command:
    - sh
    - -c
    - scheduler ours
    image: localhost/busybox:lab
    imagePullPolicy: Never
    name: main
  hostNetwork: true
  terminationGracePeriodSeconds: 1
