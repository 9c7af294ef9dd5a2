"""Mistakes that people make in kubeadm's manifests, and the step that should stop each."""

from dataclasses import dataclass

from changes import (API, ETCD, EXTRA, MANAGER, NODE_IP, PKI, SCHEDULER, Change, add, bring, config,
                     container,
                     flags, mount, probes, replace, serve, spec, unset)

LINT, REHEARSAL, TRIAL = "lint", "rehearsal", "trial"
OTHER_NODE = "10.254.0.2"
# Something that is no part of Kubernetes listens here.
BUSY_PORT = 9099


@dataclass
class Mistake(Change):
    # One of the steps above, or the name of a check.
    stopped_by: str
    # What the message must say.
    cause: str

    @property
    def needs_control_plane(self):
        return self.stopped_by in (REHEARSAL, TRIAL, "etcd-servers")


def mistake(pod, title, stopped_by, cause, *edits):
    return Mistake(pod, title, edits, stopped_by, cause)


AUDIT_POLICY = config("audit-policy-file", "audit.yaml")
OIDC = flags("--oidc-issuer-url=https://127.0.0.1:5556", "--oidc-client-id=lab")

MISTAKES = [
    mistake(ETCD, "Another node's manifest", "addresses", OTHER_NODE, replace(NODE_IP, OTHER_NODE)),
    mistake(ETCD, "127.0.0.1 dropped from `--listen-client-urls`", "local-clients", "--etcd-servers",
            flags(f"--listen-client-urls=https://{NODE_IP}:2379")),
    mistake(ETCD, "The hostPath names an empty directory", "etcd-data", "/var/lib/etcd-restored/member",
            replace("path: /var/lib/etcd", "path: /var/lib/etcd-restored")),
    mistake(ETCD, "`--data-dir` changed, but not its mount", "etcd-data", "under no volumeMount",
            flags("--data-dir=/var/lib/etcd-restored")),
    mistake(ETCD, "`--data-dir` names an empty subdirectory", "etcd-data", "/var/lib/etcd/data/member",
            flags("--data-dir=/var/lib/etcd/data")),
    mistake(ETCD, "The peer port differs from the advertised one", "ports", "--listen-peer-urls",
            flags(f"--listen-peer-urls=https://{NODE_IP}:2390")),
    mistake(ETCD, "Metrics on a port that another process has", "ports", f"127.0.0.1:{BUSY_PORT}",
            flags(f"--listen-metrics-urls=http://127.0.0.1:2381,http://127.0.0.1:{BUSY_PORT}")),
    mistake(ETCD, "Metrics moved to the node's address, but not the probes", "probe-settings",
            "127.0.0.1:2381",
            flags(f"--listen-metrics-urls=http://{NODE_IP}:2381")),
    mistake(ETCD, "Metrics over HTTPS, with probes over HTTP", "probe-settings", "speaks HTTP",
            flags("--listen-metrics-urls=https://127.0.0.1:2381")),
    mistake(ETCD, "The peer's key with the server's certificate", "certificates", "does not match",
            flags(f"--key-file={PKI}/etcd/peer.key")),
    mistake(ETCD, "A new certificate without 127.0.0.1", "certificate-trust", "lacks 127.0.0.1",
            bring(f"{PKI}/etcd/server.crt", "etcd-no-loopback.crt"),
            bring(f"{PKI}/etcd/server.key", "etcd-no-loopback.key")),
    mistake(ETCD, "`--trusted-ca-file` names the cluster's CA", "certificate-trust", "--etcd-certfile",
            mount(f"{PKI}/ca.crt", "File"), flags(f"--trusted-ca-file={PKI}/ca.crt")),
    mistake(ETCD, "A heartbeat longer than the election timeout", REHEARSAL, "election-timeout",
            flags("--heartbeat-interval=2000")),
    mistake(ETCD, "A quota written as `8GB`", REHEARSAL, "quota-backend-bytes",
            flags("--quota-backend-bytes=8GB")),
    mistake(ETCD, "An unknown mode of compaction", REHEARSAL, "hourly",
            flags("--auto-compaction-mode=hourly", "--auto-compaction-retention=1")),
    mistake(ETCD, "A quota of 8192 bytes", TRIAL, "NOSPACE", flags("--quota-backend-bytes=8192")),

    mistake(API, "An audit policy that is not mounted", "files", "no volumeMount",
            flags("--audit-policy-file=/etc/kubernetes/audit.yaml", "--audit-log-path=-")),
    mistake(API, "A typo in the audit policy's name", "files", "does not exist",
            config("audit-policy-file", "audit.yml")),
    mistake(API, "A link to a file that is not mounted", "files", "leads to /etc/kubernetes/audit.yaml",
            config("audit-policy-file", "link.yaml")),
    mistake(API, "A hostPath that does not exist", "host-paths", "/etc/kubernetes/policy.yaml",
            mount("/etc/kubernetes/policy.yaml", "File")),
    mistake(API, "A file mounted with type `Directory`", "host-paths", "is not a directory",
            mount("/etc/kubernetes/audit.yaml", "Directory")),
    mistake(API, "An audit log under no mount", "audit-log", "under no volumeMount",
            AUDIT_POLICY, flags("--audit-log-path=/var/log/audit/audit.log")),
    mistake(API, "An audit log on a read-only mount", "audit-log", "read-only",
            AUDIT_POLICY, mount("/var/log/audit"), flags("--audit-log-path=/var/log/audit/audit.log")),
    mistake(API, "An expired serving certificate", "certificate-dates", "expired at", serve("expired")),
    mistake(API, "An expired client certificate for etcd", "certificate-dates",
            "kubeadm certs renew apiserver-etcd-client",
            bring(f"{PKI}/apiserver-etcd-client.crt", "expired-etcd-client.crt"),
            bring(f"{PKI}/apiserver-etcd-client.key", "expired-etcd-client.key")),
    mistake(API, "A new certificate with the old key", "certificates", "does not match",
            bring(f"{PKI}/apiserver.crt", "renewed.crt")),
    mistake(API, "A certificate that was cut short", "certificates", "damaged or cut short",
            config("tls-cert-file", "cut-short.crt")),
    mistake(API, "A self-signed serving certificate", "certificate-trust", "not signed by",
            serve("self-signed")),
    mistake(API, "A certificate without the node's address", "certificate-trust", f"lacks {NODE_IP}",
            serve("no-node-address")),
    mistake(API, "A certificate without the Service's address", "certificate-trust", "lacks 10.96.0.1",
            serve("no-service-address")),
    mistake(API, "`--client-ca-file` names the front proxy's CA", "certificate-trust", "--client-ca-file",
            flags(f"--client-ca-file={PKI}/front-proxy-ca.crt")),
    mistake(API, "`--etcd-cafile` names the cluster's CA", "certificate-trust", "--etcd-cafile",
            flags(f"--etcd-cafile={PKI}/ca.crt")),
    mistake(API, "`--requestheader-client-ca-file` names the cluster's CA", "certificate-trust",
            "--proxy-client-cert-file", flags(f"--requestheader-client-ca-file={PKI}/ca.crt")),
    mistake(API, "Another node's manifest", "addresses", OTHER_NODE, replace(NODE_IP, OTHER_NODE)),
    mistake(API, "`--anonymous-auth=false`", "probe-settings", "401", flags("--anonymous-auth=false")),
    mistake(API, "Anonymous requests only for `/livez`", "probe-settings", "/readyz",
            config("authentication-config", "no-readyz.yaml")),
    mistake(API, "`--bind-address=127.0.0.1`", "probe-settings", "--bind-address",
            flags("--bind-address=127.0.0.1")),
    mistake(API, "Another port, which no kubeconfig has", "local-clients", "admin.conf",
            replace("6443", "8443")),
    mistake(API, "A typo in etcd's port", "etcd-servers", "127.0.0.1:2397",
            flags("--etcd-servers=https://127.0.0.1:2397")),
    mistake(API, "`http://` for an etcd with TLS", "etcd-servers", "--etcd-servers",
            flags("--etcd-servers=http://127.0.0.1:2379")),
    mistake(API, "Another service range", "service-range", "10.96.0.0/12",
            flags("--service-cluster-ip-range=172.20.0.0/16")),
    mistake(API, "An encryption key of 31 bytes", "encryption-config", "has 31 bytes",
            config("encryption-provider-config", "short-key.yaml")),
    mistake(API, "OIDC flags beside `--authentication-config`", "flags", "exclude each other",
            OIDC, config("authentication-config", "authentication.yaml")),
    mistake(API, "`--authorization-config` beside `--authorization-mode`", "flags", "exclude each other",
            config("authorization-config", "authorization.yaml")),
    mistake(API, "A volumeMount without its volume", LINT, "volumeMounts",
            lambda draft: draft.container["volumeMounts"].append({"name": "audit", "mountPath": "/audit"})),
    mistake(API, "The output of `kubectl get pod`", LINT, "config.mirror",
            replace("  annotations:\n", "  annotations:\n    kubernetes.io/config.mirror: a\n")),
    mistake(API, "A placeholder for the image's tag", LINT, "image name",
            container(image="kube-apiserver:${TAG}")),
    mistake(API, "A hostPath of type `Folder`", LINT, "Folder", mount(EXTRA, "Folder")),
    mistake(API, "A misspelt flag", REHEARSAL, "audit-log-maxsizes", add("--audit-log-maxsizes=100")),
    mistake(API, "An admission plugin that was removed", REHEARSAL, "PodSecurityPolicy",
            flags("--enable-admission-plugins=NodeRestriction,PodSecurityPolicy")),
    mistake(API, "A feature gate that was removed", REHEARSAL, "RemoveSelfLink",
            add("--feature-gates=RemoveSelfLink=false")),
    mistake(API, "An audit policy with an unknown level", REHEARSAL, "Everything",
            config("audit-policy-file", "bad-audit.yaml"), flags("--audit-log-path=-")),
    mistake(API, "An OIDC issuer over plain HTTP", REHEARSAL, "https",
            OIDC, flags("--oidc-issuer-url=http://127.0.0.1:5556")),
    mistake(API, "The Node authorizer dropped", REHEARSAL, "api-kubelet", flags("--authorization-mode=RBAC")),
    mistake(API, "Another service-account issuer, without the old one", REHEARSAL, "service-account-token",
            flags("--service-account-issuer=https://issuer.example.test")),
    mistake(API, "Another `--etcd-prefix`", REHEARSAL, "cluster-identity",
            flags("--etcd-prefix=/kubernetes")),
    mistake(API, "`--api-audiences` without the old one", REHEARSAL, "service-account-token",
            flags("--api-audiences=vault")),
    mistake(API, "RBAC dropped", REHEARSAL, "api-admin", flags("--authorization-mode=Node")),
    mistake(API, "Encryption that cannot read the plain Secrets", REHEARSAL, "api-secrets",
            config("encryption-provider-config", "no-identity.yaml")),
    mistake(API, "A cipher by OpenSSL's name", REHEARSAL, "ECDHE-RSA-AES128-GCM-SHA256",
            flags("--tls-cipher-suites=ECDHE-RSA-AES128-GCM-SHA256")),

    mistake(MANAGER, "A typo in `--cluster-signing-key-file`", "files", "ca.kye",
            flags(f"--cluster-signing-key-file={PKI}/ca.kye")),
    mistake(MANAGER, "It signs with the front proxy's key", "certificates", "does not match",
            flags(f"--cluster-signing-key-file={PKI}/front-proxy-ca.key")),
    mistake(MANAGER, "A kubeconfig that is not mounted", "files", "no volumeMount",
            flags("--kubeconfig=/etc/kubernetes/admin.conf")),
    mistake(MANAGER, "Bound to the node's address, with probes on loopback", "probe-settings",
            "--bind-address",
            flags(f"--bind-address={NODE_IP}")),
    mistake(MANAGER, "`--port=0`, which was removed", REHEARSAL, "--port", add("--port=0")),
    mistake(MANAGER, "A misspelt controller", REHEARSAL, "tokencleanr",
            flags("--controllers=*,bootstrapsigner,tokencleanr")),
    mistake(MANAGER, "A node mask that is wider than `--cluster-cidr`", TRIAL, "mask size",
            flags("--allocate-node-cidrs=true", "--cluster-cidr=10.244.0.0/25")),

    mistake(SCHEDULER, "The liveness path `/livezz`", "probe-settings", "/livezz",
            probes("livenessProbe", path="/livezz")),
    mistake(SCHEDULER, "Another port, but not for the probes", "probe-settings", "--secure-port",
            flags("--secure-port=10260")),
    mistake(SCHEDULER, "A port that another process has", "ports", f"127.0.0.1:{BUSY_PORT}",
            flags(f"--secure-port={BUSY_PORT}"), probes(port=BUSY_PORT)),
    mistake(SCHEDULER, "A `--config` that is not mounted", "files", "no volumeMount",
            flags(f"--config={EXTRA}/scheduler.yaml")),
    mistake(SCHEDULER, "A service account, which no static pod may have", LINT, "serviceAccountName",
            spec(serviceAccountName="scheduler")),
    mistake(SCHEDULER, "A memory limit below the request", LINT, "memory",
            container(resources={"requests": {"memory": "1Gi"}, "limits": {"memory": "512Mi"}})),
    mistake(SCHEDULER, "An unknown field in its configuration", REHEARSAL, "profile",
            config("config", "bad-scheduler.yaml")),
    mistake(SCHEDULER, "`--kubeconfig` dropped", REHEARSAL, "no configuration has been provided",
            unset("kubeconfig")),
]
