"""The rehearsals of `install --rehearse` and of `apply`, on a control plane that must keep serving."""

import os
import select
import signal
import socket
from pathlib import Path

import pytest
import yaml

from harness import eventually, rehearsal
from harness.cri import FAULTS, StandInRuntime
from harness.namespaces import in_network_of
from harness.rehearsal import PREFIX, SETTINGS, Change
from harness.selfhosted import PROGRAMS


def rehearse(pod, text, directory, *flags):
    path = directory / f"{pod}.yaml"
    path.write_text(text)
    return "install", f"--manifest={path}", "--rehearse", "--offline", "--settle=0", *flags


def files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def with_container(selfhosted, pod, **members):
    manifest = selfhosted.manifest(pod)
    manifest["spec"]["containers"][0] |= members
    return yaml.safe_dump(manifest)


def running_tasks(selfhosted):
    return set(selfhosted.run("ctr", "--namespace=k8s.io", "tasks", "list", "--quiet").stdout.split())


@pytest.fixture(scope="module")
def tasks(selfhosted):
    """Listed before any rehearsal, as the kubelet may briefly start one whose test has already ended."""
    return running_tasks(selfhosted)


@pytest.fixture
def undisturbed(selfhosted, tasks):
    """Afterwards the same containers run, from the same files, and the API server knows of no rehearsal."""
    manifests = files(selfhosted.manifests)
    yield
    assert files(selfhosted.manifests) == manifests
    eventually(lambda: running_tasks(selfhosted) == tasks)
    assert PREFIX not in selfhosted.kubectl("get", "pods,events", "--all-namespaces").stdout


@pytest.mark.parametrize("pod, flag, complaint", [
    ("kube-apiserver", "--audit-log-maxag=3", "unknown flag: --audit-log-maxag"),
    ("kube-apiserver", "--audit-log-maxage=many", 'invalid argument "many"'),
    ("kube-apiserver", "--feature-gates=Bogus=true", "unrecognized feature gate: Bogus"),
    ("kube-apiserver", "--audit-log-path", "flag needs an argument: --audit-log-path"),
    ("kube-controller-manager", "--bogus", "unknown flag: --bogus"),
    ("kube-scheduler", "--leader-elect=maybe", 'invalid argument "maybe"'),
    ("etcd", "--snapshot-cuont=5", "flag provided but not defined: -snapshot-cuont"),
])
def test_a_bad_flag_is_refused_in_the_programs_words(selfhosted, undisturbed, guard, tmp_path,
                                                     pod, flag, complaint):
    result = guard.run(*rehearse(pod, selfhosted.with_flags(pod, flag), tmp_path), code=2)
    assert complaint in result.last_line
    assert not list(guard.resource_dir.glob(f"{pod}-*"))


@pytest.mark.release_only
@pytest.mark.parametrize("members, complaint", [
    ({"image": "localhost/absent:1", "imagePullPolicy": "Never"}, "localhost/absent:1 is not on this node"),
    ({"image": "localhost/busybox:lab"}, "has no kube-apiserver"),
], ids=["absent", "wrong"])
def test_an_image_that_cannot_run_is_refused(selfhosted, undisturbed, guard, tmp_path, members, complaint):
    text = with_container(selfhosted, "kube-apiserver", **members)
    assert complaint in guard.run(*rehearse("kube-apiserver", text, tmp_path), code=2).last_line


@pytest.mark.release_only
@pytest.mark.parametrize("pod", PROGRAMS)
def test_a_good_manifest_passes_beside_the_live_pod(selfhosted, undisturbed, guard, tmp_path, pod):
    """A hold stops the install after its rehearsal, which spares the lab a restart of each program."""
    manifest = selfhosted.manifest(pod)
    volume = {"name": "new", "hostPath": {"path": "/var/lib/new", "type": "DirectoryOrCreate"}}
    manifest["spec"]["volumes"].append(volume)
    manifest["spec"]["containers"][0]["volumeMounts"].append({"name": "new", "mountPath": "/new"})

    guard.run("hold", f"--pod={pod}", code=0)
    result = guard.run(*rehearse(pod, yaml.safe_dump(manifest), tmp_path, "--timeout=0"))
    guard.run("hold", f"--pod={pod}", "--release", code=0)

    assert result.code == 3 and f"rehearsed: {pod} in" in result.stderr, result
    assert not selfhosted.path("/var/lib/new").exists()


def start_waiting_for_an_image(selfhosted, guard, tmp_path):
    """The lab has no network, so the pull fails, and the rehearsal stays open for a minute."""
    text = with_container(selfhosted, "kube-scheduler", image="localhost/absent:1")
    process = guard.start(*rehearse("kube-scheduler", text, tmp_path))
    [file] = eventually(lambda: list(selfhosted.manifests.glob(f"{PREFIX}-*")))
    return process, file


def child_of(pid):
    [child] = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return int(child)


@pytest.mark.release_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL],
                         ids=lambda each: each.name)
def test_a_signal_leaves_nothing_behind(selfhosted, undisturbed, guard, tmp_path, number):
    process, file = start_waiting_for_an_image(selfhosted, guard, tmp_path)
    selfhosted.signal(process, number)
    assert process.wait().code in (128 + number, -number)
    eventually(lambda: not file.exists())


@pytest.mark.release_only
def test_a_kill_of_the_whole_process_group_leaves_nothing_behind(selfhosted, undisturbed, guard, tmp_path):
    process, file = start_waiting_for_an_image(selfhosted, guard, tmp_path)
    process.kill()
    eventually(lambda: not file.exists())


@pytest.mark.release_only
def test_the_next_rehearsal_sweeps_only_what_no_process_needs(selfhosted, undisturbed, guard, tmp_path):
    other = rehearse("etcd", selfhosted.with_flags("etcd", "--bogus"), tmp_path)
    process, file = start_waiting_for_an_image(selfhosted, guard, tmp_path)
    guard.run(*other, code=2)
    assert file.exists()

    program = child_of(process.pid)
    os.kill(child_of(program), signal.SIGKILL)
    os.kill(program, signal.SIGKILL)
    process.wait()
    status = guard.run("status", "--kubeconfig=/etc/kubernetes/admin.conf", "-o", "json")
    assert file.exists() and PREFIX not in status.stderr
    assert {pod["pod"] for pod in status.json["static_pods"]} == set(PROGRAMS)

    guard.run(*other, code=2)
    assert not file.exists()


# From here to the stand-in runtimes, the program is started for real.

API = "kube-apiserver"
PKI = "/etc/kubernetes/pki"
POLICY = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]}
PROFILE = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
           "clientConnection": {"kubeconfig": "/etc/kubernetes/scheduler.conf"}}
long = pytest.mark.long


@pytest.fixture(scope="module")
def quiet(selfhosted):
    for directory in (SETTINGS, "/var/log/audit"):
        selfhosted.path(directory).mkdir()
    selfhosted.path("/var/log/audit/audit.log").write_text("an earlier entry\n")
    rehearsal.await_quiet(selfhosted)


@pytest.fixture
def change(selfhosted, undisturbed, quiet, tmp_path):
    """Makes a Change, whose rehearsal must be harmless."""
    with rehearsal.harmless(selfhosted):
        yield lambda *arguments, **options: Change(selfhosted, tmp_path, *arguments, **options)


# preflight/mistakes.py has many more.
@pytest.mark.release_only
@pytest.mark.parametrize("flag, complaint", [
    ("enable-admission-plugins=NodeRestrictoin", "NodeRestrictoin"),
    ("service-account-issuer=https://other.invalid", "--skip-check service-account-token"),
], ids=["it exits", "it fails a check"])
def test_a_mistake_that_shows_only_at_the_start_is_refused(change, guard, flag, complaint):
    result = change(API, f"--{flag}", without=[flag.partition("=")[0]]).rehearse(guard)
    assert result.code == 2 and "the rehearsal failed" in result.last_line, result
    assert complaint in result.last_line, result


@pytest.fixture
def bait(selfhosted):
    """The address of a server on the node. Nothing may have connected to it by the end of the test."""
    with in_network_of(selfhosted.pid, lambda: socket.create_server(("127.0.0.1", 0))) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"
        assert not select.select([server], [], [], 0)[0], "the rehearsal has called out"


@pytest.mark.release_only
def test_an_api_server_that_would_write_and_call_everywhere_does_neither(change, guard, bait):
    tracing = {"apiVersion": "apiserver.config.k8s.io/v1beta1", "kind": "TracingConfiguration",
               "endpoint": bait, "samplingRatePerMillion": 1000000}
    hook = rehearsal.kubeconfig(f"http://{bait}")
    # The policy is a new file in a directory that holds others, which the server must still find.
    result = change(
        API, f"--audit-policy-file={PKI}/policy.yaml", "--audit-log-path", "/var/log/audit/audit.log",
        f"--audit-webhook-config-file={SETTINGS}/hook.yaml", "--audit-webhook-mode=blocking-strict",
        f"--authentication-token-webhook-config-file={SETTINGS}/hook.yaml", "--authorization-mode=Webhook",
        f"--authorization-webhook-config-file={SETTINGS}/hook.yaml",
        f"--tracing-config-file={SETTINGS}/tracing.yaml",
        f"--encryption-provider-config={SETTINGS}/keys.yaml",
        "--etcd-servers-overrides=/events#https://127.0.0.1:2379", "--requestheader-allowed-names=one-more",
        files={f"{PKI}/policy.yaml": POLICY, "hook.yaml": hook, "tracing.yaml": tracing,
               "keys.yaml": rehearsal.encryption("new")},
    ).mount("/var/log/audit").mount("/var/lib/new").rehearse(guard)
    assert ("and passes cluster-identity, api-admin, api-kubelet, api-secrets, service-account-token"
            in result.stderr), result


@long
@pytest.mark.release_only
def test_etcd_starts_with_its_environment_and_dials_no_peer(change, guard, bait):
    etcd = change("etcd", "--initial-cluster-state=existing", without=["initial-cluster", "data-dir"])
    etcd.container["env"] = [
        {"name": "ETCD_DATA_DIR", "value": "/var/lib/etcd"},
        {"name": "ETCD_INITIAL_CLUSTER", "value": f"cp1=https://10.254.0.1:2380,cp2=https://{bait}"}]
    assert "rehearsed: etcd starts on an empty data directory" in etcd.rehearse(guard).stderr

    etcd.container["env"].append({"name": "ETCD_SNAPSHOT_COUNT", "value": "5"})
    result = etcd.rehearse(guard)
    assert result.code == 2 and "ETCD_SNAPSHOT_COUNT" in result.last_line, result


@long
@pytest.mark.release_only
@pytest.mark.parametrize("pod", ["kube-controller-manager", "kube-scheduler"])
def test_a_client_of_the_api_that_would_act_at_once_reaches_no_server(change, guard, bait, pod):
    files = {"client.conf": rehearsal.kubeconfig(f"http://{bait}")}
    flags = [f"--{kind}kubeconfig={SETTINGS}/client.conf"
             for kind in ("", "authentication-", "authorization-")]
    if pod == "kube-scheduler":
        files["profile.yaml"] = PROFILE | {"clientConnection": {"kubeconfig": f"{SETTINGS}/client.conf"}}
        flags[0] = f"--config={SETTINGS}/profile.yaml"
    result = change(pod, "--leader-elect=false", *flags, files=files).rehearse(guard)
    assert f"rehearsed: {pod} starts away from the cluster" in result.stderr, result


def start_on_a_copy(selfhosted, guard, change):
    """With no RBAC the server forbids everything, and is given many seconds in which to stop that."""
    process = change(API, "--authorization-mode=Node", without=["authorization-mode"]).start(guard)
    eventually(lambda: API in rehearsal.pods(selfhosted) and len(rehearsal.processes(selfhosted)) == 2)
    return process


@pytest.mark.release_only
def test_the_copy_admits_nobody_else_and_is_gone_after_a_kill(selfhosted, change, guard):
    process = start_on_a_copy(selfhosted, guard, change)
    program = child_of(process.pid)
    os.kill(program, signal.SIGSTOP)

    pod = rehearsal.pods(selfhosted)["etcd"]
    flags = dict(word.split("=", 1) for word in pod["spec"]["containers"][0]["command"][1:])
    own = pod["spec"]["volumes"][0]["hostPath"]["path"]

    def read(url, *credentials):
        return selfhosted.run("etcdctl", f"--endpoints={url}", f"--cacert={own}/etcd.crt", *credentials,
                              "--command-timeout=" + ("30s" if own in str(credentials) else "500ms"),
                              "get", "/registry/secrets/", "--prefix", "--keys-only", check=False).stdout

    client, peer = flags["--listen-client-urls"], flags["--listen-peer-urls"]
    assert "/default/plain" in read(client, f"--cert={own}/etcd.crt", f"--key={own}/etcd.key")
    assert not read(client) and not read(peer)
    assert not read(client, f"--cert={PKI}/etcd/peer.crt", f"--key={PKI}/etcd/peer.key")
    as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    assert "denied" in selfhosted.run(*as_nobody, "cat", f"{own}/etcd.key", check=False).stderr
    assert any(trace.startswith("tmpfs ") for trace in rehearsal.traces(selfhosted))

    os.kill(program, signal.SIGKILL)
    eventually(lambda: not rehearsal.traces(selfhosted), interval=0.5)


@pytest.mark.release_only
def test_with_too_little_memory_only_the_flags_are_rehearsed(change, guard, tmp_path):
    (tmp_path / "meminfo").write_text("MemTotal: 2000000 kB\nMemAvailable:     204800 kB\n")
    short = guard.seeing(tmp_path / "meminfo", at="/proc/meminfo")
    result = change(API, "--enable-admission-plugins=NodeRestrictoin").rehearse(short)
    assert "only the flags of kube-apiserver are rehearsed: the node has 200 MiB" in result.stderr, result
    assert result.code == 130


@long
@pytest.mark.release_only
def test_a_skipped_check_does_not_refuse(change, guard):
    issuer = change(API, "--service-account-issuer=https://other.invalid", without=["service-account-issuer"])
    result = issuer.rehearse(guard, "--skip-check=service-account-token")
    assert "and passes cluster-identity, api-admin, api-kubelet, api-secrets" in result.stderr, result
    assert "service-account-token" not in result.stderr

    result = change(API, "--authorization-mode=RBCA").rehearse(guard, "--skip-check=rehearsal")
    assert result.code == 130 and "accepts its flags" in result.stderr, result


@long
@pytest.mark.release_only
def test_the_timeout_ends_a_rehearsal(change, guard):
    """Left alone, this one would be refused, and in no less than 15 s."""
    no_rbac = change(API, "--authorization-mode=Node", without=["authorization-mode"])
    result = no_rbac.rehearse(guard, "--timeout=12s", wait="11s")
    assert "the time ran out while" in result.stderr and "rehearsal failed" not in result.stderr, result


@long
@pytest.mark.release_only
def test_a_kms_plugin_is_not_called(selfhosted, change, guard):
    keys = rehearsal.encryption("unused")
    keys["resources"][0]["providers"][0] = {
        "kms": {"apiVersion": "v2", "name": "vault", "endpoint": "unix:///run/kms/socket"}}
    selfhosted.run("mkdir", "/run/kms")
    with socket.socket(socket.AF_UNIX) as plugin:
        plugin.bind(f"/proc/{selfhosted.pid}/root/run/kms/socket")
        plugin.listen()
        result = change(API, f"--encryption-provider-config={SETTINGS}/keys.yaml",
                        files={"keys.yaml": keys}).mount("/run/kms").rehearse(guard)
        assert not select.select([plugin], [], [], 0)[0]
    assert "gets ready" in result.stderr and "api-secrets" not in result.stderr, result
    assert "encryption was left out" in result.stderr


@long
@pytest.mark.release_only
def test_the_kubelet_ends_the_copy_if_every_process_of_ours_is_killed(selfhosted, change, guard):
    program = child_of(start_on_a_copy(selfhosted, guard, change).pid)
    os.kill(program, signal.SIGSTOP)
    for pid in [*Path(f"/proc/{program}/task/{program}/children").read_text().split(), program]:
        os.kill(int(pid), signal.SIGKILL)

    assert len(rehearsal.processes(selfhosted)) == 2
    status = guard.run("status", "-o", "json")
    assert {pod["pod"] for pod in status.json["static_pods"]} == set(PROGRAMS)
    # A busy etcd logs the keys of slow requests, and `status` quotes each pod's log.
    assert not [line for line in status.stdout.splitlines() if PREFIX in line and '"log":' not in line]
    eventually(lambda: all(trace.startswith(PREFIX) for trace in rehearsal.traces(selfhosted)), 300,
               interval=2)
    guard.run("resume", code=0)


def manifest_running(*command):
    container = {"name": "main", "image": "localhost/etcd:1", "command": list(command)}
    return yaml.safe_dump({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "etcd"},
                           "spec": {"containers": [container]}})


def test_a_program_behind_a_shell_is_installed_unrehearsed(guard, tmp_path):
    with StandInRuntime() as runtime:
        result = guard.with_runtime(runtime).run(
            *rehearse("etcd", manifest_running("sh", "-c", "etcd"), tmp_path), code=0)
    assert "etcd is not rehearsed: no container's command is" in result.stderr
    assert list(files(guard.manifest_dir)) == ["etcd.yaml"]


def test_with_no_runtime_it_says_so_and_goes_on(guard, tmp_path):
    result = guard.run(*rehearse("etcd", manifest_running("etcd"), tmp_path), code=0)
    assert "etcd is not rehearsed: no container runtime" in result.stderr
    assert list(files(guard.manifest_dir)) == ["etcd.yaml"]


def test_a_runtime_that_talks_nonsense_passes_no_rehearsal(guard, tmp_path):
    with StandInRuntime("garbage") as runtime:
        result = guard.with_runtime(runtime).run(*rehearse("etcd", manifest_running("etcd"), tmp_path))
    assert "etcd is not rehearsed" in result.stderr and FAULTS["garbage"].complaint in result.stderr, result


def test_neither_a_dry_run_nor_a_rerun_is_rehearsed(guard, tmp_path):
    arguments = rehearse("etcd", manifest_running("etcd"), tmp_path)
    assert "rehears" not in guard.run(*arguments, "--dry-run", code=0).stderr.replace(str(tmp_path), "")
    guard.run(*arguments, code=0)
    assert "rehears" not in guard.run(*arguments, code=0).stderr.replace(str(tmp_path), "")
