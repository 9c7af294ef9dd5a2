apiVersion: v1
kind: Pod
metadata:
  annotations: {Example.com/Note: any text, container.apparmor.security.beta.kubernetes.io/etcd: runtime/default,
    container.seccomp.security.alpha.kubernetes.io/etcd: localhost/a.json, controller.kubernetes.io/pod-deletion-cost: '-5',
    scheduler.alpha.kubernetes.io/tolerations: '[{"key": "a", "operator": "Exists"}]', seccomp.security.alpha.kubernetes.io/pod: runtime/default}
  creationTimestamp: '2025-01-02T03:04:05Z'
  deletionGracePeriodSeconds: 5
  finalizers: [example.com/keep, orphan]
  generateName: web-
  generation: 2
  labels: {empty: '', example.com/tier: a_b.c}
  managedFields:
  - fieldsType: FieldsV1
    fieldsV1:
      f:spec: {}
    manager: kubectl
    operation: Update
    time: '2025-01-02T03:04:05+01:00'
  name: a
  ownerReferences:
  - {apiVersion: v1, controller: true, kind: Node, name: cp1, uid: '1'}
  - {apiVersion: apps/v1, controller: false, kind: DaemonSet, name: d, uid: '2'}
  resourceVersion: '7'
  uid: abc123
spec:
  containers:
  - args: [--v=2]
    command: [etcd, --cert-file=/a/b]
    env:
    - {name: A, value: b}
    - {name: a.b-c}
    - name: IP
      valueFrom:
        fieldRef: {fieldPath: status.podIP}
    - name: A
      valueFrom:
        fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''a'']'}
    - name: A
      valueFrom:
        resourceFieldRef: {divisor: 1Mi, resource: limits.memory}
    - name: A
      valueFrom:
        secretKeyRef: {key: b, name: a}
    - name: A
      valueFrom:
        fileKeyRef: {key: c, path: b, volumeName: a}
    envFrom:
    - configMapRef: {name: a}
      prefix: A_
    image: i
    imagePullPolicy: IfNotPresent
    lifecycle:
      postStart:
        httpGet: {port: 80}
      preStop:
        sleep: {seconds: 5}
        tcpSocket: {port: web}
      stopSignal: SIGTERM
    livenessProbe:
      grpc: {port: 2379, service: a}
      httpGet: null
      terminationGracePeriodSeconds: 5
    name: etcd
    ports:
    - {containerPort: 9090, hostIP: 127.0.0.1, hostPort: 9090, name: metrics, protocol: TCP}
    readinessProbe:
      exec:
        command: ['true']
      httpGet: null
      successThreshold: 2
    resizePolicy:
    - {resourceName: cpu, restartPolicy: NotRequired}
    - {resourceName: memory, restartPolicy: RestartContainer}
    resources:
      limits: {cpu: 100m, ephemeral-storage: 1G, example.com/gpu: 1, hugepages-2Mi: 4Mi, memory: '1073741824'}
      requests: {cpu: 0.1, example.com/gpu: 1, hugepages-2Mi: 4Mi, memory: 1Gi}
    restartPolicy: Never
    restartPolicyRules:
    - action: Restart
      exitCodes:
        operator: In
        values: [1]
    securityContext:
      allowPrivilegeEscalation: false
      appArmorProfile: {type: RuntimeDefault}
      capabilities:
        add: [NET_ADMIN]
        drop: [ALL]
      privileged: true
      procMount: Default
      readOnlyRootFilesystem: true
      runAsUser: 0
      seccompProfile: {type: Unconfined}
    startupProbe:
      httpGet:
        httpHeaders:
        - {name: X-A, value: b}
        port: 80
    stdin: true
    terminationMessagePolicy: FallbackToLogsOnError
    tty: true
    volumeDevices:
    - {devicePath: /dev/a, name: etcd-data}
    volumeMounts:
    - {mountPath: /a, name: a}
    workingDir: /
  volumes:
  - hostPath: {path: /a}
    name: a
