"""install --rehearse, on a control plane that must keep serving meanwhile."""

import os
import signal
from pathlib import Path

import pytest
import yaml

from harness import eventually
from harness.cri import FAULTS, StandInRuntime
from harness.selfhosted import PROGRAMS

PREFIX = "installer-guard-rehearsal"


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
