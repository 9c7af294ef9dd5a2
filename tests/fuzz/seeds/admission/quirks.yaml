%YAML 1.1
---
apiVersion: v1
Kind: Pod
metadata: &m {name: a, name: b}
spec:
  <<: [*m, {hostPID: yes}]
  containers:
  - {name: c, image: i, args: [a:, b?c, .inf, "\'\/", !!int x]}
---
more: 1
