# The least that each command needs. These roles grant nothing until you bind them: with a RoleBinding for
# one namespace, or a ClusterRoleBinding for all. prune and hold never call the API server.
# Without watch, a command polls. Without create on events, it warns and goes on.
---
# check looks once.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: installer-guard-check
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
---
# wait watches the installer pods of one namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: installer-guard-wait
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
---
# install can read every Secret where this is bound, so use a RoleBinding.
# For install --manifest, the role of wait is enough.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: installer-guard-install
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [configmaps, secrets]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
---
# status reads mirror pods and installer pods.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: installer-guard-status
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
---
# rollback calls the API server only for --wait-ready.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: installer-guard-rollback
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
---
# health watches only for --wait.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: installer-guard-health
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
---
# reap evicts, and so cannot get round a disruption budget as delete could.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: installer-guard-reap
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
---
# ungate reads its Node's kubernetes.io/hostname label, so use a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: installer-guard-ungate
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch, patch]
- apiGroups: [""]
  resources: [nodes]
  verbs: [get]
---
# Taking turns, and seeing one in status. Use a ClusterRoleBinding: Nodes and their heartbeats are read too.
# It writes only the Leases named here. For another static pod, add installer-guard-<its metadata.name>.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: installer-guard-turn
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames:
  - installer-guard-etcd
  - installer-guard-kube-apiserver
  - installer-guard-kube-controller-manager
  - installer-guard-kube-scheduler
  - installer-guard-openshift-kube-scheduler
  verbs: [get, create, update, patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch]
---
# Optional, with a ClusterRoleBinding: a mistyped node or namespace is then an error rather than an empty list.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: installer-guard-names
rules:
- apiGroups: [""]
  resources: [nodes, namespaces]
  verbs: [get]
