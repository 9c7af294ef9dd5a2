"""Finding the container runtime, and what comes of one that misbehaves."""

import contextlib
from pathlib import Path

import pytest

from harness.cri import FAULTS, StandInRuntime
from harness.revisions import plain_manifest

CHECK = ("check", "--revision=7")
CONTAINERD, CRIO, DOCKERD = "containerd/containerd.sock", "crio/crio.sock", "cri-dockerd.sock"


@pytest.mark.parametrize("fault", FAULTS)
def test_a_named_runtime_that_misbehaves_is_never_clear(cluster, guard, fault):
    with StandInRuntime(fault) as runtime:
        result = guard.run(*CHECK, f"--runtime-endpoint={runtime.runtime_endpoint}", "--timeout=5s", code=1)
    assert runtime.socket in result.last_line and FAULTS[fault].complaint in result.last_line


@pytest.mark.parametrize("fault", ["absent", "denies", "hangs", "garbage"])
def test_a_runtime_that_misbehaves_confirms_nothing(guard, tmp_path, fault):
    path = tmp_path / "etcd.yaml"
    path.write_text(plain_manifest(1))
    with StandInRuntime(fault) as runtime:
        result = guard.with_runtime(runtime).run("install", f"--manifest={path}", "--offline", "--node=a",
                                                 "--settle=0", "--wait-ready=2s")
    assert result.code in (1, 7) and FAULTS[fault].complaint in result.stderr, result


@pytest.mark.parametrize("fault, code", [(None, 0), ("denies", 1), ("cut-short", 1), ("garbage", 1)])
def test_an_answer_that_comes_frame_by_frame(cluster, guard, fault, code):
    """libcurl 7.76 then loses the trailers."""
    with StandInRuntime(fault, pause=0.05) as runtime:
        guard.with_runtime(runtime).run(*CHECK, code=code)


def test_a_node_with_no_installer_costs_one_call(cluster, guard):
    with StandInRuntime() as runtime:
        guard.with_runtime(runtime).run(*CHECK, code=0)
    assert runtime.calls == 1


@pytest.mark.parametrize("endpoint, complaint", [
    ("tcp://127.0.0.1:1", "is not the address of a container runtime"),
    ("unix://relative.sock", "is not the address of a container runtime"),
    ("unix:///" + "x" * 200, "at most 107 bytes"),
], ids=["tcp", "relative", "long"])
def test_a_malformed_endpoint_names_its_source(cluster, guard, endpoint, complaint):
    by_flag = guard.run(*CHECK, f"--runtime-endpoint={endpoint}", code=2)
    assert "--runtime-endpoint" in by_flag.last_line and complaint in by_flag.last_line
    by_variable = guard.run(*CHECK, env={"CONTAINER_RUNTIME_ENDPOINT": endpoint}, code=2)
    assert "CONTAINER_RUNTIME_ENDPOINT" in by_variable.last_line and complaint in by_variable.last_line


class Machine:
    """A /run and an /etc of the test's own, so that the usual places hold only its stand-ins."""

    def __init__(self, guard, directory, stack):
        self._run, self._etc, self._stack = directory / "run", directory / "etc", stack
        self._run.mkdir()
        self._etc.mkdir()
        self.guard = guard.seeing(self._run, "/run").seeing(self._etc, "/etc")
        del self.guard.env["CONTAINER_RUNTIME_ENDPOINT"]

    def runtime(self, fault=None, at=None):
        runtime = self._stack.enter_context(StandInRuntime(fault))
        if at:
            (self._run / at).parent.mkdir(exist_ok=True)
            (self._run / at).symlink_to(Path(runtime.socket))
        return runtime

    def tell_crictl(self, text):
        (self._etc / "crictl.yaml").write_text(text)


@pytest.fixture
def machine(cluster, guard, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Machine(guard, tmp_path, stack)


@pytest.mark.root
def test_the_flag_beats_the_variable_beats_crictl_beats_the_usual_sockets(cluster, machine):
    runtimes = [machine.runtime(at=place) for place in (CONTAINERD, None, None, None)]
    usual, crictl, variable, flag = runtimes
    env = {"CONTAINER_RUNTIME_ENDPOINT": variable.socket}

    def asked(*flags, **options):
        for runtime in runtimes:
            runtime.calls = 0
        machine.guard.run(*CHECK, *flags, code=0, **options)
        return [runtime for runtime in runtimes if runtime.calls]

    assert asked() == [usual]
    machine.tell_crictl(f"# written on Windows\r\nruntime-endpoint: \"{crictl.runtime_endpoint}\"\r\n")
    assert asked() == [crictl]
    assert asked(env=env) == [variable]
    assert asked(f"--runtime-endpoint={flag.runtime_endpoint}", env=env) == [flag]
    assert asked("--runtime-endpoint=none", env=env) == []


@pytest.mark.root
@pytest.mark.parametrize("settings", ["", 'runtime-endpoint: ""\n', "[broken"])
def test_crictl_settings_that_name_nothing_are_passed_over(cluster, machine, settings):
    machine.tell_crictl(settings)
    runtime = machine.runtime(at=DOCKERD)
    machine.guard.run(*CHECK, code=0)
    assert runtime.calls == 1


@pytest.mark.root
@pytest.mark.parametrize("fault", ["no-cri", "stopped"])
def test_a_containerd_that_is_not_the_nodes_runtime_is_passed_over(cluster, machine, fault):
    machine.runtime(fault, at=CONTAINERD)
    machine.guard.run(*CHECK, code=0)
    crio = machine.runtime(at=CRIO)
    machine.guard.run(*CHECK, code=0)
    assert crio.calls == 1


@pytest.mark.root
def test_finding_no_runtime_is_no_error(cluster, machine):
    assert "runtime" not in machine.guard.run(*CHECK, code=0).stderr
    machine.tell_crictl("runtime-endpoint: unix:///run/gone.sock\n")
    assert "/run/gone.sock: No such file" in machine.guard.run(*CHECK, code=0).stderr
