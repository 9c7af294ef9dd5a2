# An installer pod as a static-pod operator creates it, here for revision 7 of etcd on the node master-0.
# Apply rbac.yaml first. The account and its binding are made once; the pod, for each node and revision.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: installer-sa
  namespace: openshift-etcd
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: installer-guard-install
  namespace: openshift-etcd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: installer-guard-install
subjects:
- kind: ServiceAccount
  name: installer-sa
  namespace: openshift-etcd
---
apiVersion: v1
kind: Pod
metadata:
  # Other installers know this pod by its label, and its revision by its name.
  name: installer-7-master-0
  namespace: openshift-etcd
  labels:
    app: installer
spec:
  nodeName: master-0
  restartPolicy: Never
  priorityClassName: system-node-critical
  tolerations:
  - operator: Exists
  serviceAccountName: installer-sa
  automountServiceAccountToken: false
  containers:
  - name: installer
    image: localhost/installer-guard:VERSION # your copy of the image
    command: [installer-guard, installer]
    args:
    - -v=2
    - --revision=7
    - --namespace=openshift-etcd
    - --pod=etcd-pod
    - --resource-dir=/etc/kubernetes/static-pod-resources
    - --pod-manifest-dir=/etc/kubernetes/manifests
    - --pod-manifests-lock-file=/var/lock/etcd-installer.lock
    - --configmaps=etcd-pod
    - --optional-configmaps=etcd-endpoints
    - --secrets=etcd-all-certs
    - --cert-dir=/etc/kubernetes/static-pod-resources/etcd-certs
    - --cert-secrets=etcd-all-certs
    env:
    - name: POD_NAME
      valueFrom:
        fieldRef:
          fieldPath: metadata.name
    - name: NODE_NAME
      valueFrom:
        fieldRef:
          fieldPath: spec.nodeName
    # The last line of the log names the cause of a failure.
    terminationMessagePolicy: FallbackToLogsOnError
    resources:
      requests: {cpu: 150m, memory: 200M}
      limits: {cpu: 150m, memory: 200M}
    securityContext:
      # It writes only what root owns, and so needs no capability.
      runAsUser: 0
      capabilities:
        drop: [ALL]
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      # SELinux keeps other types from the host's files.
      seLinuxOptions:
        type: spc_t
    volumeMounts:
    - name: kubernetes
      mountPath: /etc/kubernetes
    - name: locks
      mountPath: /var/lock
    - name: runtime
      mountPath: /run/crio/crio.sock
    - name: journal
      mountPath: /run/systemd/journal/socket
    - name: credentials
      mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      readOnly: true
  volumes:
  - name: kubernetes
    hostPath: {path: /etc/kubernetes, type: Directory}
  - name: locks
    hostPath: {path: /var/lock, type: Directory}
  # Optional. It shows an installer that still runs after its pod was force-deleted.
  - name: runtime
    hostPath: {path: /run/crio/crio.sock, type: Socket} # or /run/containerd/containerd.sock
  - name: journal
    hostPath: {path: /run/systemd/journal/socket, type: Socket}
  - name: credentials
    projected:
      sources:
      - serviceAccountToken: {path: token, expirationSeconds: 3600}
      - configMap:
          name: kube-root-ca.crt
          items:
          - {key: ca.crt, path: ca.crt}
      - downwardAPI:
          items:
          - path: namespace
            fieldRef:
              fieldPath: metadata.namespace
