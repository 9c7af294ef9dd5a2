"""`apply` and `restart` find out for themselves what `install` must be told."""

import json

import pytest
import yaml

from harness import pods
from harness.mirrors import StaticPod
from harness.revisions import (RECORDS, Revision, plain_manifest, revisions_on_disk, static_pod, tree,
                               untouched)

MARK = "installer-guard/restarted-at"
# With neither a server nor a runtime a change goes live, and cannot be confirmed.
BLIND = ["--offline", "--settle=0", "-o=json"]


def apply(guard, text, *flags, name="new.yaml", code=7, **options):
    (guard.home / name).write_text(text)
    return guard.run("apply", name, *BLIND, *flags, code=code, **options)


@pytest.fixture
def live(guard):
    """A manifest that someone else has put there, under a name that is not its pod's."""
    path = guard.manifest_dir / "database.yaml"
    path.write_text(plain_manifest("theirs"))
    return path


def test_it_finds_the_live_file_that_defines_the_pod(guard, live):
    result = apply(guard, plain_manifest(1))
    assert list(tree(guard.manifest_dir)) == [live.name] and live.read_text() == plain_manifest(1)
    assert [result.json[key] for key in ("result", "pod", "changed")] == ["unconfirmed", "database", True]
    assert {"-# version theirs", "+# version 1"} <= set(result.json["diff"])
    assert "cannot be confirmed" in result.last_line
    assert apply(guard, plain_manifest(1), code=0).json["changed"] is False


@pytest.mark.parametrize("damage", ["broken: [", None], ids=["broken", "deleted"])
def test_it_finds_the_file_that_used_to(guard, live, damage):
    apply(guard, plain_manifest(1))
    live.write_text(damage) if damage else live.unlink()
    guard.run("apply", "-", *BLIND, input=plain_manifest(2), code=7)
    assert list(tree(guard.manifest_dir)) == [live.name] and live.read_text() == plain_manifest(2)


def test_new_pod_gets_a_file_of_its_own_name(guard):
    apply(guard, plain_manifest(1))
    assert list(tree(guard.manifest_dir)) == ["etcd.yaml"]


def test_mistyped_name_makes_no_second_pod(guard, live):
    with untouched(guard):
        result = apply(guard, plain_manifest(1).replace("name: etcd", "name: etdc"), name=live.name, code=2)
    assert "would stop kube-system/etcd" in result.last_line


def test_it_does_not_choose_between_two_files(guard, live):
    (guard.manifest_dir / "database.yaml.bak").write_text(live.read_text())
    with untouched(guard):
        assert "database.yaml.bak" in apply(guard, plain_manifest(1), code=1).last_line
    live.unlink()
    with untouched(guard):
        assert "Rename that file" in apply(guard, plain_manifest(1), code=2).last_line


@pytest.mark.parametrize("text, cause", [
    (plain_manifest(1).replace("containers:", "container:"), "containers"),
    ("a: [", "line "), ("", "new.yaml"),
    (plain_manifest(1).replace("Policy: Never", "Policy: Sometimes"), "imagePullPolicy"),
], ids=["no containers", "no YAML", "empty", "invalid"])
def test_bad_manifest_is_refused(guard, live, text, cause):
    with untouched(guard):
        result = apply(guard, text, code=2)
    assert cause in result.stderr and result.json["changed"] is False


def test_dry_run_shows_the_diff_and_changes_nothing(guard, live):
    (guard.home / "new.yaml").write_text(plain_manifest(1))
    with untouched(guard):
        shown = guard.run("apply", "new.yaml", "--offline", "--dry-run", code=0).stdout
    assert f"--- {live}\n+++ new.yaml\n" in shown and "+# version 1" in shown


@pytest.mark.parametrize("text", [
    plain_manifest(2), plain_manifest(2).replace("\n", "\r\n"), json.dumps(yaml.safe_load(plain_manifest(2))),
    "# flow\n" + yaml.safe_dump(yaml.safe_load(plain_manifest(2)), default_flow_style=True),
    plain_manifest(2).replace("metadata:\n", "metadata:\n  annotations:\n    a: b\n"),
], ids=["YAML", "CRLF", "JSON", "flow", "annotated"])
def test_restart_keeps_the_way_back_and_the_original_is_then_no_change(guard, live, text):
    apply(guard, plain_manifest(1))
    apply(guard, text)
    marks = set()
    for _ in range(2):
        assert "a rollback will not help" in guard.run("restart", "database", *BLIND, code=7).last_line
        restarted = yaml.safe_load(live.read_text())
        marks.add(restarted["metadata"]["annotations"][MARK])
        assert restarted["spec"] == yaml.safe_load(text)["spec"]
    assert len(marks) == 2

    with untouched(guard):
        assert apply(guard, text, code=0).json["diff"] == []
    guard.run("rollback", "database", code=0)
    assert live.read_text() == plain_manifest(1)


def test_real_change_after_a_restart_is_byte_for_byte(guard, live):
    guard.run("restart", "database", *BLIND, code=7)
    assert "# version theirs" in live.read_text()
    apply(guard, plain_manifest(1))
    assert live.read_text() == plain_manifest(1)


def test_restart_names_the_pods_that_there_are(guard, live):
    assert "database" in guard.run("restart", "etcd", *BLIND, code=2).last_line


class TestSideFiles:
    @pytest.fixture
    def policy(self, tmp_path):
        (tmp_path / "host").mkdir()
        return tmp_path / "host/policy.yaml"

    def apply(self, guard, version, path, content, code=7):
        (guard.home / "source").write_text(content)
        return apply(guard, plain_manifest(version), f"--file={path}=source", code=code)

    def test_new_file_comes_and_goes_with_the_manifest(self, guard, live, policy):
        self.apply(guard, 1, policy, "one")
        assert policy.read_text() == "one"
        guard.run("rollback", "database", code=0)
        assert not list(policy.parent.iterdir()) and live.read_text() == plain_manifest("theirs")

    def test_file_alone_restarts_the_pod_once_and_keeps_its_mode(self, guard, live, policy):
        policy.write_text("theirs")
        policy.chmod(0o640)
        result = self.apply(guard, "theirs", policy, "hunter2")
        assert MARK in live.read_text() and tree(policy.parent) == {policy.name: (0o640, b"hunter2")}
        with untouched(guard):
            self.apply(guard, "theirs", policy, "hunter2", code=0)

        shown = guard.run("diff", "database", code=0).stdout
        assert f"File {policy} changes" in shown and "hunter2" not in shown + result.stdout + result.stderr
        guard.run("rollback", "database", code=0)
        assert tree(policy.parent) == {policy.name: (0o640, b"theirs")}

    def test_encryption_configuration_never_goes_back(self, guard, live, policy):
        keys = "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\n# key {}\n"
        policy.write_text(keys.format("old"))
        self.apply(guard, 1, policy, keys.format("new"))
        assert "does not go back" in guard.run("rollback", "database", code=0).stderr
        assert policy.read_text() == keys.format("new") and live.read_text() == plain_manifest("theirs")

    @pytest.mark.parametrize("argument, cause", [
        ("policy.yaml=source", "absolute"), ("{policy}", "HOST_PATH=SOURCE"), ("{policy}=absent", "absent"),
        ("{manifests}/policy.yaml=new.yaml", "manifest directory"), ("{policy}/x=new.yaml", "directory"),
    ])
    def test_mistake_is_named(self, guard, live, policy, argument, cause):
        flag = "--file=" + argument.format(policy=policy, manifests=guard.manifest_dir)
        with untouched(guard):
            assert cause in apply(guard, plain_manifest(1), flag, code=2).last_line


class TestWithAServer:
    """The test plays the kubelet, through the mirror pod."""

    @pytest.fixture
    def etcd(self, cluster, guard):
        etcd = StaticPod(cluster, guard)
        etcd.path.write_text(self.manifest(cluster, 0))
        etcd.replace_mirror()
        return etcd

    def manifest(self, cluster, version):
        return yaml.safe_dump(static_pod(namespace=cluster.namespace, revision=None, script=f"etcd {version}",
                                         labels={"component": "etcd", "tier": "control-plane"}))

    def start(self, cluster, guard, version, *flags):
        return guard.start("apply", "-", "--ready-for=0", "-o=json", *flags,
                           input=self.manifest(cluster, version))

    def confirm(self, applying, etcd):
        applying.wait_for("^installed")
        etcd.replace_mirror()
        result = applying.wait()
        assert (result.code, result.json["result"]) == (0, "ready"), result
        return result

    def test_no_settling_after_our_own_confirmed_change(self, cluster, guard, etcd):
        first = self.confirm(self.start(cluster, guard, 1, "--settle=0"), etcd)
        assert "kubeadm upgrade" in first.stderr and "patches DIR" in first.stderr
        assert "settling:" not in self.confirm(self.start(cluster, guard, 2, "--settle=1h"), etcd).stderr

        etcd.path.write_text(self.manifest(cluster, "by hand"))
        self.start(cluster, guard, 3, "--settle=1h").wait_for("^settling")

    def test_unhealthy_peer_holds_it_up_but_not_a_rerun_or_a_mend(self, cluster, guard, etcd):
        self.confirm(self.start(cluster, guard, 1, "--settle=0"), etcd)
        peer = cluster.add_pod("etcd-other", pods.crash_loop(), labels={"component": "etcd"},
                               nodeName=cluster.add_node())
        with untouched(guard):
            refused = self.start(cluster, guard, 2, "--timeout=1s").wait()
            assert refused.code == 6 and peer in refused.last_line
            assert self.start(cluster, guard, 1).wait().json["changed"] is False

        etcd.set_status(pods.crash_loop())
        self.confirm(self.start(cluster, guard, 2), etcd)

    def test_working_member_is_not_restarted_unseen(self, cluster, guard, etcd):
        dead = cluster.write_kubeconfig(server="https://127.0.0.1:1")
        with untouched(guard):
            result = self.start(cluster, guard, 1, f"--kubeconfig={dead}", "--timeout=1s").wait()
        assert result.code == 5 and "peers cannot be seen" in result.last_line
        assert "--offline" in result.last_line

    @pytest.mark.parametrize("where", ["manifest", "credentials"])
    def test_install_and_status_see_the_same_installers(self, cluster, guard, where):
        home = cluster.add_namespace()
        text = yaml.safe_dump(static_pod(namespace=home, revision=None))
        (guard.manifest_dir / "etcd.yaml").write_text(text)
        blocker = cluster.add_installer(3, pods.running(), namespace=home if where == "manifest" else None)

        result = guard.run("install", "--manifest=-", "--pod=etcd", "--settle=0", "--timeout=0", input=text)
        assert result.code == 3 and blocker in result.last_line
        assert blocker in guard.run("status").stdout


def test_history_tells_who_when_and_from_what(guard, live):
    apply(guard, plain_manifest(1), env={"SUDO_USER": "ada"})
    apply(guard, plain_manifest(2), env={"SUDO_USER": "grace\033[2J"})
    guard.run("rollback", "database", env={"SUDO_USER": "edsger"}, code=0)

    found, first, second = guard.run("history", live, "-o=json", code=0).json["revisions"]
    assert (found["cause"], found["user"]) == ("found", None)
    assert [first[key] for key in ("user", "cause", "live")] == ["ada", "apply", True]
    assert first["origin"] == str(guard.home / "new.yaml") and first["installed"]
    assert (second["outcome"], second["rolled_back"]["user"]) == ("rolled-back", "edsger")

    shown = guard.run("history", "database", code=0).stdout
    assert "edsger went back from revision 3 to 2" in shown and "\033" not in shown


def test_damaged_history_stops_no_change(guard, live):
    apply(guard, plain_manifest(1))
    (guard.resource_dir / RECORDS / "database.history").write_text("{")
    apply(guard, plain_manifest(2))
    guard.run("rollback", "database", code=0)
    assert "is not known" in guard.run("history", "database", code=0).stderr
    assert revisions_on_disk(guard, "database") == [1, 2, 3]


def test_diff_compares_any_two(guard, live):
    for version in (1, 2):
        apply(guard, plain_manifest(version))

    def changed(*arguments):
        lines = guard.run("diff", "database", *arguments, "-o=json", code=0).json["diff"]
        return [line for line in lines if "# version" in line]

    assert changed() == ["-# version 1", "+# version 2"]
    assert changed("1") == ["-# version theirs", "+# version 2"]
    assert changed("2", "1") == ["-# version 1", "+# version theirs"]
    assert changed("3") == []
    assert "not on disk" in guard.run("diff", "database", "9", code=1).last_line
    assert "last-good" in guard.run("diff", "database", "newest", code=2).last_line


def test_diff_shows_no_secret(cluster, guard):
    for number in (1, 2):
        Revision(number, secrets={"keys": {"tls.key": f"hunter{number}"}},
                 configmaps={"config": {"level": f"level {number}\n"}}).publish(cluster).install(guard)
    shown = guard.run("diff", "etcd-pod", code=0).stdout
    assert "+level 2" in shown and "tls.key differ" in shown and "hunter" not in shown


POLICY = "kind: Policy\nrules:\n- level: {}\n  resources: [{{resources: [secrets]}}]\n"


@pytest.mark.parametrize("text, encoding, is_shown", [
    (POLICY, "utf-8", True),
    ("# token: abc\n" + POLICY, "utf-8", False),
    ("# token: abc\n" + POLICY, "utf-16", False),
    (POLICY + "---\nkind: Config\n", "utf-8", False),
    ("kind: EncryptionConfiguration\nkey: {}\n", "utf-8", False),
    ("{},admin,1\n", "utf-8", False),
], ids=["policy", "comment", "UTF-16", "two documents", "keys", "tokens"])
def test_side_file_is_in_a_diff_unless_it_may_hold_a_secret(guard, live, tmp_path, text, encoding, is_shown):
    for word in ("Metadata", "Request"):
        (guard.home / "source").write_text(text.format(word), encoding=encoding)
        applied = apply(guard, plain_manifest(1), f"--file={tmp_path}/settings=source")
    for shown in (applied.stdout, guard.run("diff", "database", code=0).stdout,
                  guard.run("rollback", "database", "--dry-run", code=0).stdout):
        assert ("Metadata" in shown, "Request" in shown) == (is_shown, is_shown)
        assert ("its content is not shown" in shown) != is_shown


def test_dry_run_of_a_rollback_shows_the_diff(guard, live):
    apply(guard, plain_manifest(1))
    with untouched(guard):
        diff = guard.run("rollback", "database", "--dry-run", "-o=json", code=0).json["diff"]
    assert {"-# version 1", "+# version theirs"} <= set(diff)


def test_prune_takes_the_pod_as_the_other_commands_do(guard, live):
    for version in (1, 2):
        apply(guard, plain_manifest(version))
    guard.run("prune", "database", "--keep=1", code=0)
    assert revisions_on_disk(guard, "database") == [2, 3]


@pytest.mark.parametrize("command", ["apply", "edit", "restart", "set"])
def test_help_gives_one_default_for_the_timeout(guard, command):
    shown = " ".join(guard.run(command, "--help", code=0).stdout.split())
    assert "Default: 10m" in shown and "Default: 2m" not in shown
