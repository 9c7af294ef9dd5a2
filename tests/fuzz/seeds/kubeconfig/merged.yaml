kind: Config
current-context: a
contexts: [{name: a, context: {cluster: a, user: a, namespace: etcd}}]
clusters: [{name: a, cluster: {server: "https://127.0.0.1:6443", certificate-authority: ca.crt, tls-server-name: api}}]
users: [{name: a, user: {client-certificate-data: LS0tLS1CRUdJTiBY, client-key: key.pem}}]
---
contexts: [{name: other, context: {cluster: b, user: b}}]
clusters: [{name: b, cluster: {server: "https://[::1]", insecure-skip-tls-verify: true, proxy-url: "http://127.0.0.1"}}]
users: [{name: a, user: {as: admin}}, {name: b, user: {token: t, tokenFile: token}}]
