"""`set`, and --file on `edit`, on the disk alone. tests/unit/test_settings.c has each style of YAML."""

import pytest
import yaml

from harness import ROOT, pods
from harness.revisions import untouched

# With neither a server nor a runtime a change goes live unconfirmed. The node has no certificates.
BLIND = ["--offline", "--settle=0", "-o=json", "--skip-check=preflight"]
KUBEADMS = (ROOT / "tests/data/manifests/kubeadm/kube-apiserver.yaml").read_text()


@pytest.fixture
def live(guard):
    path = guard.manifest_dir / "kube-apiserver.yaml"
    path.write_text(KUBEADMS)
    return path


@pytest.fixture
def audit(guard, tmp_path):
    (guard.home / "policy.yaml").write_text("rules: []\n")
    return ["set", "kube-apiserver", "--flag", f"audit-policy-file={tmp_path}/etc/audit/policy.yaml",
            "--flag", f"audit-log-path={tmp_path}/log/audit/api.log", "--mount", f"{tmp_path}/etc/audit",
            "--mount", f"{tmp_path}/log/audit:rw",
            "--file", f"{tmp_path}/etc/audit/policy.yaml=./policy.yaml"]


def test_audit_line_adds_only_lines_and_is_repeatable(guard, live, audit, tmp_path):
    result = guard.run(*audit, *BLIND, code=7)
    assert result.json["changed"] is True
    assert not [line for line in result.json["diff"] if line.startswith("-") and not line.startswith("---")]
    [container] = yaml.safe_load(live.read_text())["spec"]["containers"]
    assert container["command"][-1] == f"--audit-log-path={tmp_path}/log/audit/api.log"
    assert [(each["mountPath"], each.get("readOnly")) for each in container["volumeMounts"][-2:]] == [
        (f"{tmp_path}/etc/audit", True), (f"{tmp_path}/log/audit", None)]
    assert (tmp_path / "etc/audit/policy.yaml").read_text() == "rules: []\n"
    assert (tmp_path / "log/audit").is_dir()

    with untouched(guard):
        assert guard.run(*audit, *BLIND, code=0).json["changed"] is False
    guard.run("rollback", "kube-apiserver", code=0)
    assert live.read_text() == KUBEADMS and not (tmp_path / "etc/audit/policy.yaml").exists()


@pytest.mark.parametrize("flag, code", [("--dry-run", 0), ("--image= spaced", 2)])
def test_no_directory_stays_if_nothing_goes_live(guard, live, audit, tmp_path, flag, code):
    with untouched(guard):
        guard.run(*audit, *BLIND, flag, code=code)
    assert not (tmp_path / "etc").exists() and not (tmp_path / "log").exists()


def test_a_file_is_mounted_as_one_and_its_directory_is_made(guard, live, tmp_path):
    (guard.home / "new").write_text("text")
    guard.run("set", "kube-apiserver", f"--mount={tmp_path}/a/b/c", f"--file={tmp_path}/a/b/c=new",
              "--image=registry.k8s.io/kube-apiserver:v1.34.4", *BLIND, code=7)
    spec = yaml.safe_load(live.read_text())["spec"]
    assert spec["volumes"][-1]["hostPath"] == {"path": f"{tmp_path}/a/b/c", "type": "File"}
    assert spec["containers"][0]["image"].endswith(":v1.34.4") and (tmp_path / "a/b/c").read_text() == "text"


@pytest.mark.parametrize("flags, cause", [
    ([], "nothing to set"),
    (["--flag=v=1", "--flag=v=2"], "two values"),
    (["--flag=--v=1"], "--flag v="),
    (["--image=registry.k8s.io/kube-apiserver:v1.33.1"], "downgrade"),
    (["--file=/no/such/../place=/dev/null"], "--file"),
])
def test_refusal_changes_nothing(guard, live, flags, cause):
    with untouched(guard):
        assert cause in guard.run("set", "kube-apiserver", *flags, *BLIND, code=2).stderr


def test_a_controller_that_is_turned_off_is_no_longer_turned_on(guard, live):
    program = "    - kube-apiserver\n"
    live.write_text(KUBEADMS.replace(program, f"{program}    - --controllers=*,ttl\n"))
    guard.run("set", "kube-apiserver", "--add=controllers=-ttl", *BLIND, code=7)
    assert "--controllers=*,-ttl\n" in live.read_text()


@pytest.mark.parametrize("flag", ["--flag=arp=false", "--unset=arp"])
def test_a_subcommand_is_not_taken_for_the_value_of_a_switch(guard, flag):
    container = pods.container(command=["kube-vip", "--arp", "manager"])
    (guard.manifest_dir / "vip.yaml").write_text(yaml.safe_dump(pods.manifest("vip", containers=[container])))
    with untouched(guard):
        assert "the word after --arp" in guard.run("set", "vip", flag, *BLIND, code=2).last_line


def test_behind_a_shell_it_points_to_edit(guard, live):
    live.write_text(KUBEADMS.replace("    - kube-apiserver\n", "    - sh\n    - -c\n    - kube-apiserver\n"))
    with untouched(guard):
        result = guard.run("set", "kube-apiserver", "--flag=v=2", *BLIND, code=2)
    assert "shell" in result.json["error"] and "edit kube-apiserver" in result.json["advice"]


def test_edit_takes_a_file_even_if_the_manifest_is_left_as_it_is(guard, live, tmp_path):
    (guard.home / "new").write_text("text")
    edit = ["edit", "kube-apiserver", f"--file={tmp_path}/policy=new", *BLIND]
    assert guard.run(*edit, env={"EDITOR": "true"}, code=7).json["changed"] is True
    assert (tmp_path / "policy").read_text() == "text" and "restarted-at" in live.read_text()
    assert guard.run(*edit, env={"EDITOR": "true"}, code=0).json["changed"] is False
