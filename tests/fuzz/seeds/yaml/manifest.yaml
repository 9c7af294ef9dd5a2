# A static pod
apiVersion: v1
kind: Pod
metadata: {name: etcd, namespace: kube-system, uid: abc, labels: {revision: "7"}}
spec:
  hostNetwork: yes
  restartPolicy: Always
  initContainers:
  - &setup {name: setup, image: etcd, command: [sh, -c, "echo \u00e9"]}
  containers:
  - <<: *setup
    name: etcd
    args:
    - |
      two
      lines
    env: [{name: A, value: '1'}]
    ports: [{containerPort: 0x94b}]
    resources: {requests: {cpu: 0.1, memory: 1_000}}
    volumeMounts: [{name: data, mountPath: /data}]
  volumes:
  - {name: data, hostPath: {path: /var/lib/etcd}}
