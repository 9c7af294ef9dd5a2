"""The checks of the node, on kubeadm's own files. No pod runs here: test_mistake_table.py has those."""

import json
import shutil

import pytest

from bare_node import BareNode, listening
from changes import (API, ETCD, EXTRA, MANAGER, NODE_IP, PKI, SCHEDULER, Draft, add, bring, config, container,
                     encryption, flags, make_files, mount, probes, replace, serve, spec, unset)
from good_changes import GOOD_CHANGES
from harness.paths import kubernetes_program
from mistakes import AUDIT_POLICY, BUSY_PORT, LINT, MISTAKES, OTHER_NODE

pytestmark = [pytest.mark.root, pytest.mark.since("1.31")]
VIRTUAL = "10.254.0.100"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    with BareNode(tmp_path_factory.mktemp("kubeadm")) as node:
        node.install()
        make_files(node)
    return node.directory


@pytest.fixture
def node(installed, tmp_path):
    for name in ("kubernetes", "var"):
        shutil.copytree(installed / name, tmp_path / "node" / name, symlinks=True)
    with BareNode(tmp_path / "node") as node:
        yield node


@pytest.fixture
def apply(guard, node):
    """Applies a draft. With neither a server nor a runtime, a change that goes live gives exit 7."""
    inside = guard.inside(node)
    inside.env |= {"CONTAINER_RUNTIME_ENDPOINT": "none", "NODE_NAME": node.name}

    def apply(draft, *more, code):
        before = files_of(node)
        result = inside.run("apply", *draft.arguments(guard.home), "--offline", "--settle=0",
                            "--no-rehearse", *more, code=code)
        assert (files_of(node) == before) == (code == 2)
        return result
    return apply


def files_of(node):
    return {path: path.read_bytes() for name in ("manifests", "pki")
            for path in node.path(f"/etc/kubernetes/{name}").rglob("*") if path.is_file()}


def go_live(node, pod, *edits):
    node.write_manifest(pod, Draft(node, pod).edit(*edits).manifest)


@pytest.mark.parametrize("mistake", [each for each in MISTAKES if not each.needs_control_plane], ids=str)
def test_mistake_is_refused(node, apply, mistake):
    with listening(node, BUSY_PORT):
        result = apply(mistake.draft(node), code=2)
    assert mistake.cause in result.stderr
    if mistake.stopped_by != LINT:
        assert f"check {mistake.stopped_by}: " in result.last_line
        assert f"--skip-check {mistake.stopped_by}" in result.last_line


@pytest.mark.parametrize("change", GOOD_CHANGES, ids=str)
def test_good_change_gets_no_word_from_the_checks(node, apply, change):
    result = apply(change.draft(node), code=7)
    assert "warning" not in result.stderr.replace("warning: --etcd-servers leads to no etcd", "")


def init_container_that_writes(draft):
    draft.edit(mount("/var/lib/made", read_only=False))
    draft.manifest["spec"]["initContainers"] = [
        {"name": "make", "image": "localhost/busybox:lab",
         "volumeMounts": draft.container["volumeMounts"][-1:]}]


def empty_dir(path):
    def edit(draft):
        draft.container["volumeMounts"].append({"name": "scratch", "mountPath": path})
        draft.manifest["spec"]["volumes"].append({"name": "scratch", "emptyDir": {}})
    return edit


def unused_volume(draft):
    draft.manifest["spec"]["volumes"].append({"name": "unused",
                                              "hostPath": {"path": "/none", "type": "File"}})


def behind_a_shell(draft):
    draft.container["command"] = ["sh", "-c", " ".join(draft.container["command"])]


def tcp_probes(draft):
    for name in ("startupProbe", "livenessProbe", "readinessProbe"):
        draft.container[name] = {"tcpSocket": {"host": NODE_IP, "port": 6443}}


# Each looks like one of the mistakes, and may well work.
DOUBTFUL = {
    "a file that may be in the image": (API, container(image="localhost/custom:1"),
                                        flags("--audit-policy-file=/opt/policy.yaml")),
    "a file that an init container writes": (API, init_container_that_writes,
                                             flags("--token-auth-file=/var/lib/made/tokens.csv")),
    "a file in an emptyDir": (API, empty_dir("/scratch"), flags("--token-auth-file=/scratch/tokens.csv")),
    "an audit log in an emptyDir": (API, AUDIT_POLICY, empty_dir("/log"), flags("--audit-log-path=/log/a")),
    "an audit log on standard output": (API, AUDIT_POLICY, flags("--audit-log-path=/dev/stdout")),
    "a variable in a path": (API, flags(f"--token-auth-file={PKI}/$(NAME).csv")),
    "a variable for an address": (ETCD, flags("--listen-peer-urls=https://$(POD_IP):2380")),
    "a link to a file that is mounted too": (API, config("audit-policy-file", "link.yaml"),
                                             mount("/etc/kubernetes/audit.yaml", "File")),
    "a mount at another path": (API, mount(EXTRA, at="/in"), flags("--token-auth-file=/in/./tokens.csv")),
    "a volume that nobody mounts": (API, unused_volume),
    "a virtual address": (API, serve("virtual-address"), flags(f"--advertise-address={VIRTUAL}")),
    "the wildcard of IPv6": (API, flags("--bind-address=::")),
    "a host name": (ETCD, flags("--advertise-client-urls=https://etcd.example.test:443")),
    "localhost": (ETCD, flags("--listen-metrics-urls=http://localhost:2381")),
    "a network of its own": (SCHEDULER, spec(hostNetwork=False), flags("--bind-address=10.244.0.9"),
                             probes(host="")),
    "probes that need no credentials": (API, flags("--anonymous-auth=false"), tcp_probes),
    "probes with a token": (API, flags("--anonymous-auth=false"),
                            probes(httpHeaders=[{"name": "authorization", "value": "Bearer lab-token"}])),
    "a probe of one of the server's checks": (API, probes(path="/livez/ping?verbose")),
    "a certificate for each name": (
        API, serve("public"),
        add(f"--tls-sni-cert-key={PKI}/apiserver.crt,{PKI}/apiserver.key:{NODE_IP}")),
    "a second family of Services": (API, flags("--service-cluster-ip-range=10.96.0.0/12,fd00:96::/112")),
    "a wider range of Services": (API, flags("--service-cluster-ip-range=10.96.0.0/11")),
    "a member that joins": (ETCD, flags("--initial-cluster-state=existing", "--data-dir=/var/lib/etcd/new")),
    "flags that a shell hides": (API, flags("--token-auth-file=/none"), behind_a_shell),
    "flags that a file overrules": (ETCD, flags("--config-file=/var/lib/etcd/etcd.yaml", "--data-dir=/none")),
    "an external CA": (MANAGER, flags("--cluster-signing-cert-file=", "--cluster-signing-key-file=")),
    "a kubeconfig that --config overrules": (SCHEDULER, config("config", "scheduler.yaml"),
                                             flags("--kubeconfig=/none")),
}


@pytest.mark.parametrize("case", DOUBTFUL)
def test_doubt_is_no_refusal(node, apply, case):
    pod, *edits = DOUBTFUL[case]
    apply(Draft(node, pod).edit(*edits), code=7)


def test_address_that_may_be_bound_is_the_nodes(node, apply):
    draft = Draft(node, SCHEDULER).edit(flags(f"--bind-address={VIRTUAL}"), probes(host=VIRTUAL))
    assert f"one of its addresses: {NODE_IP}" in apply(draft, code=2).last_line
    node.run("sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_nonlocal_bind")
    apply(draft, code=7)


def test_data_that_was_moved_or_restored_is_accepted(node, apply):
    draft = Draft(node, ETCD).edit(replace("path: /var/lib/etcd", "path: /var/lib/restored"))
    apply(draft, code=2)
    node.path("/var/lib/restored/member").mkdir(parents=True)
    apply(draft, code=7)


def test_holder_of_a_port_is_named(node, apply):
    with listening(node, 10260, host="0.0.0.0") as holder:
        result = apply(Draft(node, SCHEDULER).edit(flags("--secure-port=10260"), probes(port=10260)), code=2)
    assert f"python3 (process {holder.pid}) listens there" in result.last_line


def test_same_port_at_another_address_is_free(node, apply):
    with listening(node, 10260, host=NODE_IP):
        apply(Draft(node, SCHEDULER).edit(flags("--secure-port=10260"), probes(port=10260)), code=7)


def test_probe_may_go_through_a_proxy(node, apply):
    with listening(node, BUSY_PORT):
        apply(Draft(node, SCHEDULER).edit(probes(port=BUSY_PORT)), code=7)


def test_bundle_of_two_authorities_of_one_name(node, apply):
    node.run("sh", "-ec", f"cd {EXTRA}; openssl req -x509 -key public.key -subj /CN=kubernetes -out next.crt;"
                          f"cat next.crt {PKI}/ca.crt > both.crt")
    apply(Draft(node, API).edit(config("client-ca-file", "next.crt")), code=2)
    apply(Draft(node, API).edit(config("client-ca-file", "both.crt")), code=7)


def test_certificate_keeps_the_name_of_the_balancer(node, apply):
    go_live(node, API, serve("renewed"))
    admin = node.path("/etc/kubernetes/admin.conf")
    admin.write_text(admin.read_text().replace(NODE_IP, "api.example.test"))
    assert "lacks api.example.test" in apply(Draft(node, API).edit(serve("virtual-address")),
                                             code=2).last_line


def test_balancer_may_have_a_certificate_of_its_own(node, apply):
    admin = node.path("/etc/kubernetes/admin.conf")
    admin.write_text(admin.read_text().replace(NODE_IP, "balancer.example.test"))
    assert "warning" not in apply(Draft(node, API).edit(serve("renewed")), code=7).stderr


def test_expired_certificate_in_a_kubeconfig(node, apply):
    shutil.copy(node.path("/etc/kubernetes/scheduler.conf"), node.path(f"{EXTRA}/old.conf"))
    node.run(kubernetes_program("kubectl"),
             f"--kubeconfig={EXTRA}/old.conf", "config", "set-credentials", "system:kube-scheduler",
             f"--client-certificate={EXTRA}/expired.crt", f"--client-key={EXTRA}/expired.key",
             "--embed-certs")
    result = apply(Draft(node, SCHEDULER).edit(bring("/etc/kubernetes/scheduler.conf", "old.conf")), code=2)
    assert "expired at" in result.last_line and "kubeadm certs renew scheduler.conf" in result.last_line


@pytest.mark.parametrize("content, code, message", [
    (b"", 2, "is empty"),
    (bytes(range(256)) * 10, 2, "holds no certificate in PEM"),
    (b"-----BEGIN CERTIFICATE-----\n" * 30000, 2, "damaged or cut short"),
    (b"x" * (2 << 20), 7, "larger than the limit of 1 MiB"),
], ids=["empty", "binary", "repeated", "huge"])
def test_damaged_certificate_gets_a_clear_message(node, apply, content, code, message):
    node.path(f"{EXTRA}/damaged.crt").write_bytes(content)
    draft = Draft(node, API).edit(config("kubelet-certificate-authority", "damaged.crt"))
    assert message in apply(draft, code=code).stderr


def test_certificate_saved_on_windows_is_read(node, apply):
    text = node.path(f"{PKI}/ca.crt").read_bytes()
    node.path(f"{EXTRA}/windows.crt").write_bytes(b"subject=CN = kubernetes\r\n" + text.replace(b"\n",
                                                                                                b"\r\n"))
    assert "warning" not in apply(Draft(node, API).edit(config("client-ca-file", "windows.crt")),
                                  code=7).stderr


@pytest.mark.parametrize("provider, secret, message", [
    ("aesgcm", "a" * 22 + "==", None),
    ("aescbc", "a" * 43 + "=\n", None),
    ("secretbox", "a" * 22 + "==", "has 16 bytes, and secretbox takes 32"),
    ("aescbc", "a" * 64, "has 48 bytes"),
    ("aescbc", "<BASE 64 ENCODED SECRET>", "is not in base64"),
], ids=["short", "with a line break", "too short", "in hexadecimal", "a placeholder"])
def test_encryption_key_must_fit_its_provider(node, apply, provider, secret, message):
    keys = encryption(32)
    keys["resources"][0]["providers"].append({provider: {"keys": [{"name": "key2", "secret": secret}]}})
    node.path(f"{EXTRA}/keys.json").write_text(json.dumps(keys))
    result = apply(Draft(node, API).edit(config("encryption-provider-config", "keys.json")), code=2
                   if message else 7)
    assert (message or "") in result.last_line and secret not in result.stderr


@pytest.mark.parametrize("command", ["cat issuer.key", "cat issuer.crt", "openssl rsa -in issuer.key -pubout",
                                     "openssl rsa -in issuer.key -RSAPublicKey_out"])
def test_key_for_tokens_can_be_rotated(node, apply, command):
    node.run("sh", "-ec", f"cd {EXTRA}; (cat public.crt; {command}) > next.pub")
    apply(Draft(node, API).edit(config("service-account-signing-key-file", "issuer.key"),
                                add(f"--service-account-key-file={EXTRA}/next.pub")), code=7)


def test_silent_etcd_does_not_block_a_change_of_its_address(node, apply):
    result = apply(Draft(node, API).edit(flags("--etcd-servers=https://127.0.0.1:2397")), code=7)
    assert "etcd does not answer by the live flags either" in result.stderr


def test_named_pipe_is_not_opened(node, apply):
    node.run("mkfifo", f"{EXTRA}/pipe.crt")
    apply(Draft(node, API).edit(config("kubelet-certificate-authority", "pipe.crt")), code=7)


@pytest.mark.parametrize("fault", [serve("expired"), config("audit-policy-file", "none.yaml"),
                                   replace(NODE_IP, OTHER_NODE), flags("--anonymous-auth=false")],
                         ids=["certificate", "file", "address", "probes"])
def test_fault_of_the_live_manifest_is_a_warning(node, apply, fault):
    go_live(node, API, fault)
    assert "warning: not new with this change" in apply(Draft(node, API).edit(add("--v=2")), code=7).stderr


def test_old_fault_does_not_excuse_a_new_one(node, apply):
    go_live(node, API, config("audit-policy-file", "none.yaml"))
    apply(Draft(node, API).edit(config("audit-policy-file", "other.yaml")), code=2)


def test_service_range_can_be_put_back(node, apply):
    original = Draft(node, API)
    go_live(node, API, flags("--service-cluster-ip-range=172.20.0.0/16"))
    apply(original, code=7)


@pytest.mark.parametrize("skipped, code", [("files", 7), ("preflight", 7), ("ports", 2)])
def test_check_can_be_skipped(node, apply, skipped, code):
    apply(Draft(node, API).edit(config("audit-policy-file", "none.yaml")), f"--skip-check={skipped}",
          code=code)


@pytest.mark.parametrize("edit, words", [
    (flags("--audit-policy-file=/etc/kubernetes/audit.yaml"), "no volumeMount"),
    (mount("/etc/kubernetes/none", "File"), "does not exist"),
], ids=["mount", "hostPath"])
def test_fault_is_said_once(node, apply, edit, words):
    assert apply(Draft(node, API).edit(edit), code=2).stderr.count(words) == 1


@pytest.mark.parametrize("pod, edits, field, words", [
    (API, [add("--audit-policy-file=/etc/kubernetes/pki-other/a")], ".command[", "no volumeMount"),
    (API, [add("--audit-log-path=/var/log/audit.log")], ".command[", "under no volumeMount"),
    (API, [add("--anonymous-auth=false")], ".command[", "401"),
    (API, [add("--secure-port=6443")], ".command[", "more than once"),
    (API, [container(args=["--disable-admission-plugins", "NodeRestriction"])], ".args[0]", "both name"),
    (API, [config("authorization-config", "authorization.yaml")], ".command[", "exclude each other"),
    (ETCD, [flags("--data-dir=/data")], ".command[", "under no volumeMount"),
    (ETCD, [flags(f"--listen-peer-urls=https://{NODE_IP}:2390")], ".command[", "does not listen there"),
    (MANAGER, [flags("--secure-port=10258")], ".startupProbe", "--secure-port"),
])
def test_lint_warns_of_what_needs_no_node(node, guard, pod, edits, field, words):
    [path] = Draft(node, pod).edit(*edits).arguments(guard.home)
    [finding] = guard.run("lint", path, "-o=json", code=0).json["findings"]
    assert finding["severity"] == "warning" and field in finding["path"] and words in finding["message"]


def test_lint_knows_the_flags_that_add_up(node, guard):
    draft = Draft(node, API).edit(unset("authorization-mode"), add(
        "--authorization-mode=Node", "--authorization-mode=RBAC", "--feature-gates=A=true",
        "--feature-gates=B=true", f"--service-account-key-file={PKI}/next.pub"))
    guard.run("lint", "--strict", *draft.arguments(guard.home), *node.manifests.iterdir(), code=0)
