"""An admin's tasks on a real kubeadm control plane, with no flags. Each test builds on the one before."""

import re
import shutil

import pytest
import yaml

from harness import ROOT, eventually
from harness.revisions import untouched

pytestmark = pytest.mark.release_only

SLOW = 600  # seconds
POLICY = "/etc/kubernetes/audit-policy.yaml"


def edit(guard, pod, script, code):
    editor = f"sed -i '/^    - {pod}$/a\\    - {script}'"
    return guard.run("edit", pod, env={"EDITOR": editor, "SUDO_USER": "ada"}, code=code, timeout=SLOW)


def live(selfhosted, pod):
    return selfhosted.manifests / f"{pod}.yaml"


def pod_hash(selfhosted, pod):
    return selfhosted.mirror(pod)["metadata"]["annotations"]["kubernetes.io/config.hash"]


def test_typo_is_refused_with_no_outage(selfhosted, guard):
    before = pod_hash(selfhosted, "kube-apiserver"), live(selfhosted, "kube-apiserver").read_text()
    result = edit(guard, "kube-apiserver", "--enable-admision-plugins=AlwaysPullImages", code=2)
    assert "unknown flag: --enable-admision-plugins" in result.last_line and "admin.conf" in result.stderr
    assert (pod_hash(selfhosted, "kube-apiserver"), live(selfhosted, "kube-apiserver").read_text()) == before
    assert selfhosted.serving


def test_edit_then_rerun_then_restart(selfhosted, guard, tmp_path):
    result = edit(guard, "kube-scheduler", "--v=2", code=0)
    assert "+    - --v=2" in result.stdout
    assert re.search(r"linted.*rehearsed.*installed.*ready.*kubeadm upgrade", result.stderr, re.DOTALL)
    original = shutil.copy(live(selfhosted, "kube-scheduler"), tmp_path)

    def assert_no_change():
        with untouched(guard):
            assert guard.run("apply", original, "-o=json", code=0, timeout=SLOW).json["changed"] is False

    assert_no_change()
    before = pod_hash(selfhosted, "kube-scheduler")
    assert "settling" not in guard.run("restart", "kube-scheduler", code=0, timeout=SLOW).stderr
    eventually(lambda: pod_hash(selfhosted, "kube-scheduler") != before)
    assert_no_change()
    assert "+    - --v=2" in guard.run("diff", "kube-scheduler", code=0).stdout


def test_ansible_reports_a_change_once(selfhosted, guard, binary, tmp_path):
    wanted = '{"changes": [{"pod": "kube-scheduler", "settings": ["--flag=v=3"]}]}'
    (tmp_path / "inventory").write_text("[control_plane]\ncp1 ansible_connection=local ansible_become=false "
                                        "ansible_python_interpreter=/usr/bin/python3\n")

    def changes():
        variables = [f"PATH={binary.parent}:/usr/bin:/bin", f"HOME={tmp_path}", "LC_ALL=C.UTF-8",
                     f"ANSIBLE_REMOTE_TEMP={tmp_path}"]
        recap = selfhosted.run("env", *variables, "ansible-playbook", "-i", tmp_path / "inventory", "-e",
                               wanted, ROOT / "docs/examples/ansible.yaml", timeout=SLOW)
        return int(re.search(r"changed=(\d+)", recap.stdout)[1])

    assert [changes(), changes()] == [2, 0]
    assert "--v=3" in live(selfhosted, "kube-scheduler").read_text()


def with_audit(selfhosted):
    manifest = selfhosted.manifest("kube-apiserver")
    container = manifest["spec"]["containers"][0]
    container["command"] += [f"--audit-policy-file={POLICY}", "--audit-log-path=-"]
    container["volumeMounts"].append({"name": "audit", "mountPath": POLICY, "readOnly": True})
    manifest["spec"]["volumes"].append({"name": "audit", "hostPath": {"path": POLICY, "type": "File"}})
    return yaml.safe_dump(manifest)


def test_audit_policy_is_applied_and_undone(selfhosted, guard, tmp_path):
    good = live(selfhosted, "kube-apiserver").read_text()
    manifest, policy = tmp_path / "audited.yaml", tmp_path / "policy.yaml"
    manifest.write_text(with_audit(selfhosted))
    policy.write_text("apiVersion: audit.k8s.io/v1\nkind: Policy\n"
                      "rules: [{level: Metadata, resources: [{resources: [secrets]}]}]\n")

    result = guard.run("apply", manifest, f"--file={POLICY}={policy}", code=0, timeout=SLOW)
    assert "rehearsed: " in result.stderr and "warning" not in result.stderr.partition("installed")[0]
    selfhosted.kubectl("get", "secrets")
    logs = selfhosted.path("/var/log/pods").glob("kube-system_kube-apiserver-*/kube-apiserver/*.log")
    assert any('"apiVersion":"audit.k8s.io/v1"' in log.read_text() for log in logs)

    guard.run("rollback", "kube-apiserver", "--wait-ready", "--ready-for=0", code=0, timeout=SLOW)
    assert live(selfhosted, "kube-apiserver").read_text() == good and not selfhosted.path(POLICY).exists()
    selfhosted.await_ready()


def test_with_the_api_server_down_only_a_pod_that_is_down_is_changed(selfhosted, guard, tmp_path):
    good = shutil.copy(live(selfhosted, "kube-apiserver"), tmp_path)
    selfhosted.write_manifest("kube-apiserver", selfhosted.with_flags("kube-apiserver", "--no-such-flag"))
    eventually(lambda: "unknown flag" in guard.run("status", "kube-apiserver").stdout, SLOW, interval=1)

    with untouched(guard):
        assert "--offline" in guard.run("restart", "etcd", "--timeout=2s", code=5).last_line
    assert "evidence alone" in guard.run("apply", good, code=0, timeout=SLOW).stderr
    assert selfhosted.serving


def test_history_and_metrics_tell_of_it(selfhosted, guard):
    revisions = guard.run("history", "kube-scheduler", "-o=json", code=0).json["revisions"]
    assert [(each["cause"], each["user"], each["outcome"]) for each in revisions] == [
        ("found", None, None), ("edit", "ada", "ready"), ("restart", "root", "ready"),
        ("set", "root", "ready")]
    assert "rolled-back" in guard.run("history", "kube-apiserver", code=0).stdout

    metrics = guard.run("status", "-o=prometheus", code=0).stdout
    assert 'installer_guard_drift{pod="kube-scheduler"} 0' in metrics
