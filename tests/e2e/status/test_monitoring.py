"""`status --strict`, the metrics, and the alert rules. promtool is the judge of the last two."""

import json
import os
import re
import stat
import time

import pytest
import yaml

from harness import ROOT, eventually, pods
from harness.mirrors import StaticPod
from harness.revisions import POD, live_revision, static_pod
from harness.shipping import output

RULES = ROOT / "docs/examples/alerts.yaml"


@pytest.fixture
def etcd(cluster, guard):
    """Revision 2 is live and runs."""
    etcd = StaticPod(cluster, guard)
    etcd.install(1, 2)
    etcd.replace_mirror(2)
    return etcd


def metrics(guard, *flags):
    text = guard.run("status", "-o", "prometheus", *flags, code=0).stdout
    output("promtool", "check", "metrics", input=text)
    samples = [line for line in text.splitlines() if not line.startswith("#")]
    found = [re.fullmatch(rf'installer_guard_(\w+)\{{pod="{POD}"\}} (\d+)', line) for line in samples]
    return {match[1]: int(match[2]) for match in found}


def test_metrics_follow_the_node(etcd, cluster, guard):
    expected = {"drift": 0, "duplicates": 0, "healthy": 1, "revision": 2, "hold": 0, "trial_open": 0,
                "trial_abandoned": 0, "blocking_installers": 0, "last_rollback_timestamp_seconds": 0,
                "api_server_seen": 1, "runtime_seen": 0, "fallback": 0}
    assert metrics(guard) == expected
    declared = re.findall(r"# TYPE (\w+)", guard.run("status", "-o", "prometheus").stdout)
    assert set(re.findall(r"installer_guard_\w+", RULES.read_text())) <= set(declared)

    install = guard.start(*etcd.flags(3), "--rollback=degraded")
    eventually(lambda: live_revision(guard) == 3)
    expected |= {"revision": 3, "healthy": 0, "trial_open": 1}
    assert metrics(guard) == expected

    install.kill()
    guard.run("hold", POD, code=0)
    cluster.add_installer(4, pods.running())
    (guard.manifest_dir / "etcd.bak").write_text(etcd.path.read_text())
    (guard.resource_dir / f"{POD}-3/secrets/keys/tls.key").unlink()
    expected |= {"trial_abandoned": 1, "hold": 1, "blocking_installers": 1, "duplicates": 1, "drift": 1}
    assert metrics(guard) == expected


def test_what_was_not_seen_has_no_sample(etcd, guard):
    found = metrics(guard, "--offline")
    assert found["api_server_seen"] == 0 and not {"healthy", "blocking_installers"} & set(found)


def test_time_of_the_last_rollback(etcd, guard):
    before = int(time.time())
    guard.run("rollback", POD, code=0)
    rolled_back = metrics(guard)["last_rollback_timestamp_seconds"]
    assert before <= rolled_back <= time.time()


def test_textfile_is_replaced_whole_and_anyone_may_read_it(etcd, guard, tmp_path):
    (tmp_path / "collector").mkdir()
    path = tmp_path / "collector/guard.prom"
    path.write_text("old\n")
    etcd.path.unlink()
    with path.open() as scrape:
        result = guard.under("sh", "-c", 'umask 077 && exec "$@"', "sh").run("status", f"--textfile={path}")
        assert (result.code, result.stdout, scrape.read()) == (0, "", "old\n")
    assert f'installer_guard_drift{{pod="{POD}"}} 1\n' in path.read_text()
    assert stat.S_IMODE(path.stat().st_mode) == 0o644 and os.listdir(path.parent) == [path.name]


def test_a_textfile_that_cannot_be_written_is_an_error_and_leaves_nothing(guard, tmp_path):
    (tmp_path / "collector/taken").mkdir(parents=True)
    for name, cause in (("absent/guard.prom", "No such file"), ("taken", "Is a directory")):
        assert cause in guard.run("status", f"--textfile={tmp_path}/collector/{name}", code=1).last_line
    assert os.listdir(tmp_path / "collector") == ["taken"]


def test_only_status_offers_the_format(guard):
    assert "table|json," in guard.run("check", "-o", "prometheus", code=2).last_line
    assert "--output" in guard.run("status", "-o", "json", "--textfile=x", code=2).json["error"]


def test_strict_passes_a_sound_node_whoever_installed_its_pods(cluster, guard):
    etcd = StaticPod(cluster, guard)
    etcd.path.write_text(json.dumps(static_pod(namespace=cluster.namespace, revision=None)))
    etcd.replace_mirror()
    guard.run("status", "--strict", code=0)
    guard.run("status", "--strict", "--offline", code=0)


def abandon_a_trial(etcd, guard):
    install = guard.start(*etcd.flags(3), "--rollback=degraded")
    eventually(lambda: live_revision(guard) == 3)
    install.kill()
    etcd.replace_mirror(3)


@pytest.mark.parametrize("harm, usual_code, said", [
    (lambda etcd, guard: etcd.set_status(pods.crash_loop()), 0, "CrashLoopBackOff"),
    (lambda etcd, guard: etcd.replace_mirror(1), 0, "no mirror pod"),
    (lambda etcd, guard: etcd.path.unlink(), 1, "no manifest"),
    (lambda etcd, guard: (guard.manifest_dir / "copy").write_text(etcd.path.read_text()), 0, "same pod"),
    (abandon_a_trial, 0, "abandoned"),
    (lambda etcd, guard: guard.env.pop("KUBECONFIG"), 0, "cannot be seen"),
], ids=["unhealthy", "missing", "no-manifest", "duplicate", "abandoned", "unseen"])
def test_strict_fails(etcd, guard, harm, usual_code, said):
    harm(etcd, guard)
    guard.run("status", code=usual_code)
    last_line = guard.run("status", "--strict", code=6).last_line
    assert last_line.startswith(f"unhealthy: {POD}") and said in last_line
    assert "installer_guard_drift" in guard.run("status", "--strict", "-o", "prometheus", code=6).stdout


def test_strict_leaves_drift_its_own_code(etcd, guard):
    (guard.resource_dir / f"{POD}-2/secrets/keys/tls.key").unlink()
    guard.run("status", "--strict", code=1)


# The values that differ from a sound node's, a time in minutes, and the alerts that fire then.
ALERT_CASES = [
    ({}, 800, []),
    ({"healthy": 0}, 4, []),
    ({"healthy": 0}, 6, ["StaticPodUnhealthy"]),
    ({"healthy": None}, 16, ["StaticPodUnseen"]),
    ({"drift": 1}, 16, ["StaticPodDrift"]),
    ({"drift": 1, "hold": 1}, 60, []),
    ({"hold": 1}, 730, ["StaticPodHeldLong"]),
    ({"fallback": 1}, 6, ["StaticPodFellBack"]),
    ({"duplicates": 2}, 6, ["StaticPodDuplicate"]),
    ({"trial_abandoned": 1}, 6, ["StaticPodTrialAbandoned"]),
    ({"blocking_installers": 1}, 20, []),
    ({"blocking_installers": 1}, 31, ["StaticPodInstallerStuck"]),
    ({"last_rollback_timestamp_seconds": 60}, 30, ["StaticPodRolledBack"]),
    ({"last_rollback_timestamp_seconds": 60}, 62, []),
    ({"check_passed": 0}, 9, []),
    ({"check_passed": 0}, 11, ["ControlPlaneCheckFails"]),
    ({"certificate_expiry_timestamp_seconds": 31 * 86400}, 60, []),
    ({"certificate_expiry_timestamp_seconds": 29 * 86400}, 1, ["ControlPlaneCertificateExpiring"]),
    ({"etcd_quota_used_ratio": 0.79}, 60, []),
    ({"etcd_quota_used_ratio": 0.81}, 11, ["EtcdNearQuota"]),
    ({"written": "0+0"}, 11, ["StaticPodMetricsStale"]),
]


def test_alert_rules(tmp_path):
    names = [rule["alert"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]]
    assert {name for *_, firing in ALERT_CASES for name in firing} == set(names)
    sound = dict.fromkeys(re.findall(r"installer_guard_(\w+)", RULES.read_text()), 0)
    sound |= {"healthy": 1, "check_passed": 1, "certificate_expiry_timestamp_seconds": 365 * 86400}
    tests = []
    for changes, minutes, firing in ALERT_CASES:
        values = sound | changes
        written = values.pop("written", "0+60")
        series = {'node_textfile_mtime_seconds{file="/c/installer-guard.prom"}': written}
        series |= {f'installer_guard_{name}{{pod="etcd"}}': f"{value}+0"
                   for name, value in values.items() if value is not None}
        tests.append({
            "interval": "1m",
            "input_series": [{"series": name, "values": f"{steps}x{minutes}"}
                             for name, steps in series.items()],
            "promql_expr_test": [{
                "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                "eval_time": f"{minutes}m",
                "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing]}]})
    (tmp_path / "test.yaml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": tests}))
    output("promtool", "check", "rules", RULES)
    output("promtool", "test", "rules", tmp_path / "test.yaml")
