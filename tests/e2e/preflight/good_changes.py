"""Changes that admins really make, each with a client's proof that it has taken effect."""

import base64
import json
import time
from dataclasses import dataclass
from typing import Callable

from changes import (API, ETCD, EXTRA, ISSUER, MANAGER, NODE_IP, PKI, SCHEDULER, Change, add, bring, config,
                     container, flags, mount, replace, unset)

SERVER = f"https://{NODE_IP}:6443"


@dataclass
class GoodChange(Change):
    # The changes of one pod and one batch fit together, and go live at once.
    batch: int
    works: Callable


def good(pod, batch, title, works, *edits):
    return GoodChange(pod, title, edits, batch, works)


def curl(node, *arguments):
    return node.run("curl", "--silent", "--max-time", "10", *arguments, check=False)


def status_of(node, url, *arguments):
    return curl(node, "--insecure", "--output", "/dev/null", "--write-out", "%{http_code}", *arguments,
                url).stdout


def as_admin(node, url):
    """The body of an answer to a client in the group of kubeadm's admins."""
    return curl(node, "--insecure", "--cert", f"{PKI}/apiserver-kubelet-client.crt",
                "--key", f"{PKI}/apiserver-kubelet-client.key", url).stdout


def user_of(node, token):
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token}}
    answer = node.kubectl("create", "--filename=-", "--output=json", input=json.dumps(review), check=False)
    return answer.code == 0 and answer.json["status"].get("user", {}).get("username")


def encode(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def id_token(node):
    """A token of the lab's OIDC issuer."""
    claims = {"iss": ISSUER, "aud": "lab", "sub": "ada", "exp": int(time.time()) + 600}
    text = ".".join(encode(json.dumps(part).encode()) for part in ({"alg": "RS256"}, claims))
    signature = node.run("sh", "-c", f"openssl dgst -sha256 -sign {EXTRA}/issuer.key | base64", input=text)
    return f"{text}.{encode(base64.b64decode(signature.stdout))}"


def issuer_command(node):
    """Writes an OIDC issuer's two documents, and returns the command that serves them."""
    modulus = node.run("openssl", "rsa", "-in", f"{EXTRA}/issuer.key", "-noout", "-modulus").stdout
    key = {"kty": "RSA", "e": "AQAB", "n": encode(bytes.fromhex(modulus.partition("=")[2]))}
    root = node.path(f"{EXTRA}/issuer")
    (root / ".well-known").mkdir(parents=True)
    (root / "keys").write_text(json.dumps({"keys": [key]}))
    (root / ".well-known/openid-configuration").write_text(json.dumps(
        {"issuer": ISSUER, "jwks_uri": f"{ISSUER}/keys", "id_token_signing_alg_values_supported": ["RS256"]}))
    return ["env", f"--chdir={root}", "openssl", "s_server", "-quiet", "-WWW", "-accept",
            ISSUER.removeprefix("https://"), "-cert", f"{EXTRA}/issuer.crt", "-key", f"{EXTRA}/issuer.key"]


def try_pod(node, *arguments):
    return node.kubectl("run", "trial", "--image=localhost/busybox:lab", "--dry-run=server", "--output=json",
                        *arguments, check=False)


def audits(node):
    node.kubectl("get", "configmap", "audited", check=False)
    log = node.path("/var/log/audit/audit.log")
    return log.exists() and "audited" in log.read_text()


def encrypts(node):
    node.kubectl("create", "secret", "generic", f"at-{time.time_ns()}", "--from-literal=a=b", check=False)
    return b"k8s:enc:aescbc:v1:key1:" in node.path("/var/lib/etcd/member/snap/db").read_bytes()


def allows_low_node_port(node):
    node.kubectl("delete", "service", "low", check=False)
    return node.kubectl("create", "service", "nodeport", "low", "--tcp=80", "--node-port=20001",
                        check=False).code == 0


def is_trusted_as(node, name, authority):
    return curl(node, "--cacert", authority, "--resolve", f"{name}:6443:{NODE_IP}",
                f"https://{name}:6443/livez").stdout == "ok"


def issues_tokens_as(node, issuer):
    claims = node.kubectl("create", "token", "default").stdout.split(".")[1]
    return json.loads(base64.urlsafe_b64decode(claims + "=="))["iss"] == issuer


def has_profile(node, name):
    """The node's taint keeps the pod off, and a scheduler that has the profile says so."""
    overrides = json.dumps({"spec": {"schedulerName": name}})
    node.kubectl("run", name, "--image=localhost/busybox:lab", f"--overrides={overrides}", check=False)
    return "PodScheduled" in node.kubectl("get", "pod", name, "--output=json", check=False).stdout


def lease_seconds(node, name):
    lease = node.kubectl("--namespace=kube-system", "get", "lease", name, "--output=json").json
    return lease["spec"]["leaseDurationSeconds"]


def etcd_says(node, text):
    return any(text in log.read_text() for log in node.path("/var/log/pods").glob("*_etcd-*/etcd/*.log"))


def etcd_takes_cipher(node, cipher):
    return curl(node, "--tls-max", "1.2", "--ciphers", cipher, "--cacert", f"{PKI}/etcd/ca.crt",
                "--cert", f"{PKI}/etcd/peer.crt", "--key", f"{PKI}/etcd/peer.key",
                "https://127.0.0.1:2379/version").code == 0


GOOD_CHANGES = [
    good(ETCD, 1, "A quota of 8 GiB",
         lambda node: "quota_backend_bytes 8.589934592e+09" in curl(node,
                                                                    "http://127.0.0.1:2381/metrics").stdout,
         flags("--quota-backend-bytes=8589934592")),
    good(ETCD, 1, "Metrics on every address",
         lambda node: status_of(node, f"http://{NODE_IP}:2381/metrics") == "200",
         flags("--listen-metrics-urls=http://0.0.0.0:2381")),
    good(ETCD, 1, "Automatic compaction",
         lambda node: etcd_says(node, '"auto-compaction-retention":"8h0m0s"'),
         flags("--auto-compaction-mode=periodic", "--auto-compaction-retention=8h")),
    good(ETCD, 1, "Timers for a slow disk", lambda node: etcd_says(node, '"election-timeout":"2.5s"'),
         flags("--heartbeat-interval=250", "--election-timeout=2500")),
    good(ETCD, 1, "Only strong ciphers",
         lambda node: (etcd_takes_cipher(node, "ECDHE-ECDSA-AES128-GCM-SHA256")
                       and not etcd_takes_cipher(node, "ECDHE-ECDSA-CHACHA20-POLY1305")),
         flags("--cipher-suites=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,"
               "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256")),
    good(ETCD, 1, "The same data at another path in the container",
         lambda node: etcd_says(node, '"data-dir":"/data"'),
         replace("mountPath: /var/lib/etcd", "mountPath: /data"), flags("--data-dir=/data")),

    good(API, 1, "Audit logging, with its policy from `--file`", audits,
         bring("/etc/kubernetes/policy.yaml", "audit.yaml"), mount("/etc/kubernetes/policy.yaml", "File"),
         mount("/var/log/audit", read_only=False),
         flags("--audit-policy-file=/etc/kubernetes/policy.yaml", "--audit-log-path=/var/log/audit/audit.log",
               "--audit-log-maxage=30", "--audit-log-maxbackup=10", "--audit-log-maxsize=100")),
    good(API, 1, "OIDC", lambda node: user_of(node, id_token(node)) == "oidc:ada",
         config("oidc-ca-file", "issuer.crt"),
         flags(f"--oidc-issuer-url={ISSUER}", "--oidc-client-id=lab", "--oidc-username-prefix=oidc:")),
    good(API, 1, "Pod Security defaults in an admission configuration",
         lambda node: "violates PodSecurity" in try_pod(node, "--privileged").stderr,
         config("admission-control-config-file", "admission.yaml")),
    good(API, 1, "CIS: one more admission plugin",
         lambda node: '"imagePullPolicy": "Always"' in try_pod(node).stdout,
         flags("--enable-admission-plugins=NodeRestriction,AlwaysPullImages")),
    good(API, 1, "CIS: no profiling",
         lambda node: "NotFound" in node.kubectl("get", "--raw=/debug/pprof/symbol", check=False).stderr,
         flags("--profiling=false")),
    good(API, 1, "Only TLS 1.3",
         lambda node: [status_of(node, f"{SERVER}/livez", "--tls-max", most) for most in ("1.2", "1.3")]
         == ["000", "200"], flags("--tls-min-version=VersionTLS13")),
    good(API, 1, "A wider range of node ports", allows_low_node_port,
         flags("--service-node-port-range=20000-32767")),
    good(API, 1, "A new certificate with one more name, from `--file`",
         lambda node: is_trusted_as(node, "api.example.test", f"{PKI}/ca.crt"),
         bring(f"{PKI}/apiserver.crt", "renewed.crt"), bring(f"{PKI}/apiserver.key", "renewed.key")),
    good(API, 1, "A file of static tokens", lambda node: user_of(node, "lab-token") == "token-user",
         config("token-auth-file", "tokens.csv")),
    good(API, 1, "A feature gate, in a second `--feature-gates`",
         lambda node: any('name="MutatingAdmissionPolicy"' in line and line.endswith(" 1")
                          for line in node.kubectl("get", "--raw=/metrics").stdout.splitlines()),
         add("--feature-gates=MutatingAdmissionPolicy=true",
             "--runtime-config=admissionregistration.k8s.io/v1beta1=true")),
    good(API, 2, "Structured authentication", lambda node: user_of(node, id_token(node)) == "structured:ada",
         unset("oidc-issuer-url", "oidc-client-id", "oidc-username-prefix", "oidc-ca-file"),
         config("authentication-config", "authentication.yaml")),
    good(API, 2, "Structured authorization",
         lambda node: "authorization_config_controller_last_config" in node.kubectl("get",
                                                                                    "--raw=/metrics").stdout,
         unset("authorization-mode"), config("authorization-config", "authorization.yaml")),
    good(API, 2, "Encryption at rest", encrypts, config("encryption-provider-config", "encryption.yaml")),
    good(API, 2, "A public certificate for one name",
         lambda node: is_trusted_as(node, "public.example.test", f"{EXTRA}/public.crt"),
         mount(EXTRA), add(f"--tls-sni-cert-key={EXTRA}/public.crt,{EXTRA}/public.key:public.example.test")),
    good(API, 2, "A new service-account issuer, before the old one",
         lambda node: issues_tokens_as(node, "https://issuer.example.test"),
         flags("--service-account-issuer=https://issuer.example.test"),
         add("--service-account-issuer=https://kubernetes.default.svc.cluster.local")),
    good(API, 2, "etcd at the node's address",
         lambda node: node.run("ss", "-Htn", "dst", f"{NODE_IP}:2379").stdout.count("\n") > 3,
         flags(f"--etcd-servers=https://{NODE_IP}:2379")),
    good(API, 3, "CIS: anonymous requests only for the probes",
         lambda node: [status_of(node, f"{SERVER}/{path}") for path in ("readyz", "version")] == ["200",
                                                                                                  "401"],
         config("authentication-config", "probes-only.yaml")),

    good(MANAGER, 1, "Metrics on every address",
         lambda node: status_of(node, f"https://{NODE_IP}:10257/healthz") == "200",
         flags("--bind-address=0.0.0.0")),
    good(MANAGER, 1, "CIS: no profiling",
         lambda node: "404" in as_admin(node, "https://127.0.0.1:10257/debug/pprof/cmdline"),
         flags("--profiling=false")),
    good(MANAGER, 1, "Ranges of addresses for the nodes",
         lambda node: "10.244.0.0/24" in node.kubectl("get", "node", node.name, "--output=json").stdout,
         flags("--allocate-node-cidrs=true", "--cluster-cidr=10.244.0.0/16")),
    good(MANAGER, 1, "A longer lease", lambda node: lease_seconds(node, MANAGER) == 20,
         flags("--leader-elect-lease-duration=20s", "--leader-elect-renew-deadline=15s")),

    good(SCHEDULER, 1, "A second profile", lambda node: has_profile(node, "second"),
         config("config", "scheduler.yaml")),
    good(SCHEDULER, 1, "Another port, for the probes too",
         lambda node: status_of(node, "https://127.0.0.1:10260/livez") == "200",
         flags("--secure-port=10260"), replace("10259", "10260")),
    good(SCHEDULER, 1, "A memory limit",
         lambda node: node.mirror(SCHEDULER)["spec"]["containers"][0]["resources"].get("limits")
         == {"memory": "512Mi"}, container(resources={"limits": {"memory": "512Mi"}})),
]
