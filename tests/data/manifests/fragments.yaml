# Parts of a Pod, which harness/variations.py merges into a real manifest and then spoils.
# Most are valid as they stand. Those under `container` go into the first container, and those under
# `mount` into its first mount.
metadata:
- {generateName: web-, generation: 2, resourceVersion: "7", uid: abc123, creationTimestamp: "2025-01-02T03:04:05Z"}
- {labels: {example.com/tier: a_b.c, empty: ""}, annotations: {Example.com/Note: any text}}
- {finalizers: [example.com/keep, orphan], deletionGracePeriodSeconds: 5}
- ownerReferences:
  - {apiVersion: v1, kind: Node, name: cp1, uid: "1", controller: true}
  - {apiVersion: apps/v1, kind: DaemonSet, name: d, uid: "2", controller: false}
- managedFields: [{manager: kubectl, operation: Update, fieldsType: FieldsV1, fieldsV1: {f:spec: {}}, time: "2025-01-02T03:04:05+01:00"}]
- annotations: {seccomp.security.alpha.kubernetes.io/pod: runtime/default, controller.kubernetes.io/pod-deletion-cost: "-5"}
- annotations: {container.seccomp.security.alpha.kubernetes.io/etcd: localhost/a.json}
- annotations: {container.apparmor.security.beta.kubernetes.io/etcd: runtime/default}
- annotations: {scheduler.alpha.kubernetes.io/tolerations: '[{"key": "a", "operator": "Exists"}]'}
spec:
- {restartPolicy: OnFailure, dnsPolicy: ClusterFirstWithHostNet, activeDeadlineSeconds: 60, terminationGracePeriodSeconds: 5}
- {hostname: a, subdomain: b, setHostnameAsFQDN: true, runtimeClassName: runc, preemptionPolicy: Never, nodeName: other}
- {hostNetwork: false, hostnameOverride: a.b}
- {hostNetwork: false, hostUsers: false, hostPID: false, hostIPC: false, shareProcessNamespace: true}
- {hostPID: true, hostIPC: true, automountServiceAccountToken: false, enableServiceLinks: false, schedulerName: s}
- {dnsPolicy: None, dnsConfig: {nameservers: [10.0.0.10, "fd00::a", 10.0.0.11], searches: [example.com.], options: [{name: ndots, value: "2"}]}}
- hostAliases: [{ip: 127.0.0.1, hostnames: [kubernetes, a.b]}]
- tolerations: [{operator: Exists}, {key: a/b, value: c, effect: NoSchedule}, {key: d, operator: Equal, effect: NoExecute, tolerationSeconds: 5}]
- {nodeSelector: {kubernetes.io/os: linux}, readinessGates: [{conditionType: example.com/ready}]}
- {os: {name: linux}, overhead: {cpu: 10m, memory: 1Mi}}
- {os: {name: windows}, securityContext: {seccompProfile: null, windowsOptions: {hostProcess: true, runAsUserName: a, gmsaCredentialSpecName: b}}}
- resources: {requests: {cpu: "1", memory: 1Gi}, limits: {cpu: "2", memory: 2Gi}}
- securityContext: {runAsUser: 1, runAsGroup: 2, fsGroup: 3, supplementalGroups: [4], fsGroupChangePolicy: Always, supplementalGroupsPolicy: Merge}
- securityContext: {seLinuxOptions: {type: spc_t}, seLinuxChangePolicy: Recursive, appArmorProfile: {type: Localhost, localhostProfile: p}}
- securityContext: {seccompProfile: {type: Localhost, localhostProfile: a/b.json}}
- securityContext: {sysctls: [{name: kernel.shm_rmid_forced, value: "1"}]}
- {hostNetwork: false, securityContext: {sysctls: [{name: net/core/somaxconn, value: "1"}]}}
- affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions: [{key: a, operator: In, values: [b]}, {key: c, operator: Gt, values: ["1"]}, {key: d, operator: Exists}]
          matchFields: [{key: metadata.name, operator: NotIn, values: [x]}]
      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: a, operator: NotIn, values: [b]}]}}]
- affinity:
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: zone, namespaces: [a], labelSelector: {matchLabels: {a: b}}, matchLabelKeys: [c], mismatchLabelKeys: [d]}
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 100, podAffinityTerm: {topologyKey: zone, namespaceSelector: {matchExpressions: [{key: a, operator: In, values: [b]}]}}}
- topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, minDomains: 2, nodeAffinityPolicy: Honor, labelSelector: {matchLabels: {a: b}}, matchLabelKeys: [c]}
- initContainers: [{name: setup, image: setup, command: [sh, -c, "true"], ports: [{containerPort: 80, hostPort: 81}]}]
- initContainers: [{name: side, image: side, restartPolicy: Always, startupProbe: {tcpSocket: {port: 80}}, lifecycle: {preStop: {exec: {command: [a]}}}}]
- containers: [{name: second, image: second, ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, name: dns}]}]
- {serviceAccountName: a, imagePullSecrets: [{name: b}]}
- {serviceAccount: a}
- resourceClaims: [{name: a, resourceClaimName: b}]
- schedulingGates: [{name: a}]
- volumes: [{name: extra, emptyDir: {medium: Memory, sizeLimit: 1Gi}}, {name: bare}]
- volumes: [{name: extra, hostPath: {path: /nowhere/a, type: File}}]
- volumes: [{name: extra, image: {reference: a, pullPolicy: Never}}]
- volumes: [{name: extra, nfs: {server: a, path: /b}}]
- volumes: [{name: extra, downwardAPI: {defaultMode: 256, items: [{path: a, mode: 256, fieldRef: {fieldPath: metadata.labels}}, {path: b, resourceFieldRef: {containerName: c, resource: limits.cpu}}]}}]
- volumes: [{name: extra, projected: {sources: [{downwardAPI: {items: [{path: a, fieldRef: {apiVersion: v1, fieldPath: metadata.name}}]}}]}}]
- volumes: [{name: extra, projected: {sources: [{secret: {name: a, items: [{key: a, path: a}]}}, {serviceAccountToken: {path: t}}]}}]
- volumes: [{name: extra, configMap: {name: a, items: [{key: b, path: c}]}}, {name: other, secret: {secretName: a}}]
- volumes: [{name: extra, persistentVolumeClaim: {claimName: a}}]
- volumes: [{name: extra, iscsi: {targetPortal: "a:3260", iqn: "iqn.2001-04.com.example:disk", lun: 0}}]
- volumes: [{name: extra, fc: {targetWWNs: [a], lun: 1}}, {name: other, gitRepo: {repository: a, directory: b}}]
- volumes: [{name: extra, flexVolume: {driver: a/b, options: {a: b}}}, {name: other, cephfs: {monitors: [a]}}]
- volumes: [{name: extra, rbd: {monitors: [a], image: b}}, {name: other, awsElasticBlockStore: {volumeID: a, partition: 1}}]
container:
- {imagePullPolicy: IfNotPresent, workingDir: /, stdin: true, tty: true, terminationMessagePolicy: FallbackToLogsOnError, args: [--v=2]}
- env: [{name: A, value: b}, {name: a.b-c}, {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
- env: [{name: A, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: "metadata.labels['a']"}}}]
- env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}]
- env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: b}}}]
- env: [{name: A, valueFrom: {fileKeyRef: {volumeName: a, path: b, key: c}}}]
- envFrom: [{prefix: A_, configMapRef: {name: a}}]
- ports: [{name: metrics, containerPort: 9090, hostPort: 9090, hostIP: 127.0.0.1, protocol: TCP}]
- resources: {requests: {cpu: 0.1, memory: 1Gi}, limits: {cpu: 100m, memory: "1073741824", ephemeral-storage: 1G}}
- resources: {requests: {example.com/gpu: 1, hugepages-2Mi: 4Mi}, limits: {example.com/gpu: 1, hugepages-2Mi: 4Mi}}
- resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}, {resourceName: memory, restartPolicy: RestartContainer}]
- {restartPolicy: Never, restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [1]}}]}
- readinessProbe: {httpGet: null, exec: {command: ["true"]}, successThreshold: 2}
- livenessProbe: {httpGet: null, grpc: {port: 2379, service: a}, terminationGracePeriodSeconds: 5}
- startupProbe: {httpGet: {port: 80, httpHeaders: [{name: X-A, value: b}]}}
- lifecycle: {postStart: {httpGet: {port: 80}}, preStop: {sleep: {seconds: 5}}}
- lifecycle: {preStop: {tcpSocket: {port: web}}, stopSignal: SIGTERM}
- securityContext: {privileged: true, allowPrivilegeEscalation: true, runAsUser: 0, procMount: Default}
- securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {add: [NET_ADMIN], drop: [ALL]}}
- securityContext: {seccompProfile: {type: Unconfined}, appArmorProfile: {type: RuntimeDefault}}
- volumeDevices: [{name: etcd-data, devicePath: /dev/a}]
mount:
- {subPath: a/b, mountPropagation: HostToContainer}
- {subPathExpr: $(A), readOnly: true, recursiveReadOnly: IfPossible, mountPropagation: None}
status:
- {phase: Running, startTime: "2025-01-02T03:04:05Z", conditions: [{type: Ready, status: "True", lastProbeTime: null}]}
