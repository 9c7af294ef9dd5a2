"""install as a drop-in for the Go installer: its flags, the files that it writes, and its Events."""

import random
import re

import pytest
import yaml

from harness import pods, rule
from harness.revisions import (POD, Revision, cert_dir, live_manifest, static_pod, tree, untouched,
                               write_tree)

LEAST_RIGHTS = [rule("list", "pods"), rule("get", "configmaps secrets")]


def kube_apiserver_sized():
    """32 objects with 55 keys, and 11 absent optional objects."""
    noise = random.Random(1)

    def objects(prefix, count, pairs, absent, value):
        present = {f"{prefix}-{index}": {key: value() for key in ["a.crt", "b.key"][:1 + (index < pairs)]}
                   for index in range(count)}
        return present | {f"{prefix}-absent-{index}": None for index in range(absent)}

    def text():
        return "réglage: 設定 🔐 \"REVISION\"\t\\ \u2028\r\n" * noise.randint(1, 400)

    def binary():
        return bytes(range(256)) + noise.randbytes(noise.randint(0, 8000))

    lists = {"configmaps": objects("config", 8, 4, 3, text), "secrets": objects("secret", 5, 5, 2, binary),
             "cert_configmaps": objects("bundle", 6, 2, 1, text),
             "cert_secrets": objects("cert", 12, 11, 5, binary)}
    optional = {name for each in lists.values() for name in each if "absent" in name or name.endswith("-0")}
    return Revision(7, "kube-apiserver-pod", static_pod("kube-apiserver"), optional=optional, **lists,
                    secondary={"kube-apiserver-startup-monitor-pod.yaml": static_pod("monitor")})


def test_revision_of_kube_apiservers_size_lands_under_least_rights(cluster, guard, tmp_path):
    revision = kube_apiserver_sized().publish(cluster)
    own_pod = cluster.add_installer(7, pods.running())
    account = cluster.add_account(LEAST_RIGHTS)

    guard.run("installer", "-v=2", *revision.arguments(cert_dir(guard)), f"--namespace={cluster.namespace}",
              f"--kubeconfig={account.kubeconfig}", f"--pod-manifests-lock-file={tmp_path}/lock",
              "--timeout-duration=2m0s", env={"POD_NAME": own_pod}, code=0)

    revision.assert_live(guard)
    revision.assert_certs(guard)
    written = [*revision.object_tree().values(), *revision.cert_tree().values()]
    assert sum(content is not None for _, content in written) == 55
    assert sorted(tree(guard.manifest_dir)) == sorted(revision.manifests())
    assert cluster.events() == []


@pytest.mark.parametrize("umask", [0o000, 0o077], ids=oct)
def test_paths_and_modes_whatever_the_umask(cluster, guard, tmp_path, umask):
    data = {"plain": "p", "run.sh": "s", "run.sh.txt": "t", ".hidden": ""}
    revision = Revision(3, configmaps={"config": data, "empty": {}}, secrets={"keys": data},
                        cert_configmaps={"ca": {"run.sh": "c"}}, cert_secrets={"tls": {"run.sh": "k"}})
    root = tmp_path / "new"

    guard.run("install", *revision.publish(cluster).arguments(root / "certs"), f"--resource-dir={root}/a/b",
              f"--pod-manifest-dir={root}/manifests", f"--pod-manifests-lock-file={root}/lock",
              umask=umask, code=0)

    modes = {name: mode for name, (mode, _) in tree(root).items()}
    files = {name: modes[name] for name in modes if (root / name).is_file() and "/.installer" not in name}
    assert {modes[name] for name in modes if (root / name).is_dir()} == {0o755}
    assert "a/b/etcd-pod-3/configmaps/empty" in modes
    assert files == {
        "lock": 0o644,
        "manifests/etcd-pod.yaml": 0o600,
        "certs/configmaps/ca/run.sh": 0o755,
        "certs/secrets/tls/run.sh": 0o700,
        "a/b/etcd-pod-3/etcd-pod.yaml": 0o600,
        "a/b/etcd-pod-3/configmaps/etcd-pod/pod.yaml": 0o600,
        **{f"a/b/etcd-pod-3/configmaps/config/{key}": 0o755 if key == "run.sh" else 0o600 for key in data},
        **{f"a/b/etcd-pod-3/secrets/keys/{key}": 0o700 if key == "run.sh" else 0o600 for key in data},
    }


def test_substitutes_in_every_value_but_not_in_keys_or_binary_data(cluster, guard):
    node = cluster.add_node(f"cp-0.{cluster.namespace}.example")
    text = "REVISIONREVISION xNODE_NAMEx NODE_NODE_ENVVAR_NAME_IP revision\0REVISION"
    data = {"REVISION": text}
    revision = Revision(12, configmaps={"config": {**data, "binary": text.encode()}}, secrets={"keys": data},
                        cert_configmaps={"ca": data}, cert_secrets={"tls": data}).publish(cluster)

    revision.install(guard, env={"NODE_NAME": node})

    variable = f"cp_0_{cluster.namespace.replace('-', '_')}_example"
    values = [path.read_text() for path in guard.resource_dir.rglob("REVISION")]
    assert values == [f"1212 x{node}x NODE_{variable}_IP revision\x0012"] * 4
    assert (revision.directory(guard) / "configmaps/config/binary").read_text() == text
    assert live_manifest(guard)["metadata"]["labels"]["revision"] == "12"


def test_largest_objects_land(cluster, guard):
    revision = Revision(1, configmaps={"config": {"large": "<" * 1_040_000}},
                        secrets={"keys": {"large": random.Random(2).randbytes(1_040_000), "k" * 253: "v"}})
    revision.publish(cluster).install(guard)
    revision.assert_live(guard)


@pytest.mark.parametrize("syntax", ["json", "yaml"])
def test_manifests_lose_their_uid_and_nothing_else(cluster, guard, syntax):
    def with_uid(name):
        manifest = static_pod(name, revision=2, script='echo "é\t🔐" \\ <&>', priority=2000001000,
                              annotations={"on": "yes", "octal": "0755", "none": "null", "uid": "stays"},
                              metadata={"namespace": "kube-system", "uid": "1234"})
        return yaml.safe_dump(manifest, allow_unicode=True) if syntax == "yaml" else manifest

    revision = Revision(2, manifest=with_uid("etcd"), secondary={"monitor-pod.yaml": with_uid("monitor")})
    revision.publish(cluster).install(guard)

    revision.assert_live(guard)
    assert "uid" not in live_manifest(guard)["metadata"]


def test_only_pod_keys_of_the_pods_configmap_are_manifests(cluster, guard):
    revision = Revision(2, configmaps={"other": {"pod.yaml": "no Pod", "other-pod.yaml": "no Pod"}},
                        secondary={"monitor-pod.yaml": static_pod("monitor"), "version": "4.20",
                                   "notpod.yaml": "no Pod", "a-pod.yaml.txt": "no Pod"})
    revision.publish(cluster).install(guard)

    revision.assert_live(guard)
    assert sorted(tree(guard.manifest_dir)) == ["etcd-pod.yaml", "monitor-pod.yaml"]


@pytest.mark.parametrize("verbosity", [["-v=2"], ["--v=2"], ["-v", "2"], ["-v2"]], ids=" ".join)
def test_takes_flags_as_go_programs_do(cluster, guard, verbosity):
    revision = Revision(4, configmaps={"a": {"k": "v"}, "b": {"k": "v"}}).publish(cluster)
    guard.run("installer", *verbosity, "--revision", "4", "--pod", POD, "--configmaps", f"a,{POD}",
              "--configmaps=b", "--configmaps=a", "--optional-configmaps=b", "--optional-secrets=", code=0)
    revision.assert_live(guard)


@pytest.mark.parametrize("kind", ["configmaps", "secrets", "cert-configmaps", "cert-secrets"])
def test_name_that_is_required_and_optional_is_optional(cluster, guard, kind):
    revision = Revision(4).publish(cluster)
    revision.install(guard, f"--{kind}=gone", f"--optional-{kind}=gone", f"--cert-dir={cert_dir(guard)}")
    revision.assert_live(guard)


def test_cert_flags_do_nothing_without_a_cert_dir(cluster, guard):
    revision = Revision(4, cert_secrets={"tls": {"k": "v"}, "gone": None}).publish(cluster)
    guard.run("install", *revision.arguments(), code=0)
    revision.assert_live(guard)
    assert not list(guard.resource_dir.parent.rglob("tls"))


def test_objects_are_replaced_whole_and_others_are_left_alone(cluster, guard):
    revision = Revision(5, configmaps={"config": {"new": "n"}, "gone": None}, optional={"gone", "no-cert"},
                        cert_secrets={"tls": {"new": "n"}, "no-cert": None}).publish(cluster)
    replaced = [revision.directory(guard) / "configmaps/config", cert_dir(guard) / "secrets/tls"]
    removed = [revision.directory(guard) / "configmaps/gone",
               cert_dir(guard) / "staging/installer-guard/stale"]
    kept = [revision.directory(guard) / "configmaps/unlisted", cert_dir(guard) / "secrets/unlisted",
            cert_dir(guard) / "secrets/no-cert", cert_dir(guard) / "staging/cert-sync"]
    for directory in replaced + removed + kept:
        write_tree(directory, {"old": (0o600, b"o")})

    revision.install(guard)

    assert [tree(directory) for directory in replaced] == [{"new": (0o600, b"n")}] * 2
    assert [directory for directory in removed if directory.exists()] == []
    assert [tree(directory) for directory in kept] == [{"old": (0o600, b"o")}] * 4


@pytest.mark.root
def test_each_directory_may_be_a_mount_of_its_own(cluster, guard, tmp_path):
    revision = Revision(5, cert_secrets={"tls": {"k": "v"}}).publish(cluster)
    cert_dir(guard).mkdir()
    for directory in (guard.resource_dir, guard.manifest_dir, cert_dir(guard)):
        guard = guard.seeing(directory, at=directory)

    revision.install(guard)

    revision.assert_live(guard)
    revision.assert_certs(guard)


def test_no_content_is_logged_or_printed(cluster, guard):
    revision = Revision(5, manifest=static_pod(script="classified"), secrets={"keys": {"k": "classified"}},
                        cert_secrets={"tls": {"k": "classified"}}).publish(cluster)
    for flags in (["--dry-run"], ["--dry-run", "-o=json"], []):
        result = revision.install(guard, "-v=10", *flags)
        assert "secrets/keys/k" in result.stdout + result.stderr
        for encoding in ("classified", "Y2xhc3NpZmllZ"):
            assert encoding not in result.stdout + result.stderr


def test_dry_run_lists_what_the_real_run_then_does(cluster, guard):
    Revision(5, secrets={"keys": {"same": "s", "changed": "1", "dropped": "d"}, "gone": {"k": "v"}}
             ).publish(cluster).install(guard)
    revision = Revision(5, secrets={"keys": {"same": "s", "changed": "2", "added": "a"}, "gone": None},
                        optional={"gone"}).publish(cluster)
    secrets = revision.directory(guard) / "secrets"

    with untouched(guard):
        plan = revision.install(guard, "--dry-run", "-o=json").json["changes"]
        table = revision.install(guard, "--dry-run").stdout

    assert {each["path"]: each["action"] for each in plan} == {
        f"{secrets}/keys/added": "add", f"{secrets}/keys/changed": "change",
        f"{secrets}/keys/dropped": "remove", f"{secrets}/gone": "remove",
        # The pod must restart, as its files change.
        f"{revision.directory(guard)}/{POD}.yaml": "change", f"{guard.manifest_dir}/{POD}.yaml": "change"}
    assert all(each["path"] in table for each in plan)
    assert len(cluster.events()) == 1
    assert revision.install(guard, "-o=json").json["changes"] == plan


def test_dry_run_creates_neither_directory_nor_lock_file(cluster, guard, tmp_path):
    revision = Revision(5, cert_secrets={"tls": {"k": "v"}}).publish(cluster)
    root = tmp_path / "new"
    root.mkdir()
    result = guard.run("install", *revision.arguments(root / "certs"), "--dry-run",
                       f"--resource-dir={root}/resources", f"--pod-manifest-dir={root}/manifests",
                       f"--pod-manifests-lock-file={root}/lock", code=0)
    assert f"{root}/manifests/etcd-pod.yaml" in result.stdout
    assert tree(root) == {}


def test_warns_of_another_file_that_defines_the_same_pod(cluster, guard):
    others = {"etcd-pod.yaml.bak": static_pod(), ".etcd-pod.yaml.swp": static_pod(),
              "elsewhere.yaml": static_pod(namespace="other"), "scheduler.yaml": static_pod("scheduler")}
    write_tree(guard.manifest_dir, {name: (0o600, yaml.safe_dump(others[name]).encode()) for name in others}
               | {"notes.txt": (0o644, b"{ no manifest"), "directory": (0o755, None)})
    revision = Revision(5).publish(cluster)

    result = revision.install(guard)

    revision.assert_live(guard)
    assert [name for name in others if name in result.stderr] == ["etcd-pod.yaml.bak"]
    assert len(tree(guard.manifest_dir)) == 7


def the_event(cluster):
    (event,) = cluster.events()
    assert event["source"]["component"] == "static-pod-installer"
    return event


def test_event_of_a_run_by_hand_is_about_the_namespace(cluster, guard):
    Revision(7).publish(cluster).install(guard)

    event = the_event(cluster)
    assert (event["type"], event["reason"], event["message"]) == (
        "Normal", "StaticPodInstallerCompleted", "Successfully installed revision 7")
    assert (event["involvedObject"]["kind"], event["involvedObject"]["name"]) == ("Namespace",
                                                                                  cluster.namespace)


@pytest.mark.parametrize("controlled", [False, True])
def test_event_of_a_pod_is_about_it_or_its_controller(cluster, guard, controlled):
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "job", "uid": "1", "controller": controlled}
    own_pod = cluster.add_installer(7, pods.running(), metadata={"ownerReferences": [owner]})

    Revision(7).publish(cluster).install(guard, env={"POD_NAME": own_pod})

    subject = the_event(cluster)["involvedObject"]
    assert (subject["kind"], subject["name"], subject["uid"]) == (
        ("Job", "job", "1") if controlled else ("Pod", own_pod, cluster.pod(own_pod)["metadata"]["uid"]))


@pytest.mark.parametrize("cause", ["missing object", "blocker"])
def test_event_of_a_failure_names_the_cause(cluster, guard, cause):
    revision = Revision(7).publish(cluster)
    if cause == "blocker":
        culprit = cluster.add_installer(6, pods.running())
        revision.install(guard, "--timeout=2s", code=3)
    else:
        culprit = "gone-7"
        revision.install(guard, "--secrets=gone", code=1)

    event = the_event(cluster)
    assert (event["type"], event["reason"]) == ("Warning", "StaticPodInstallerFailed")
    assert event["message"].startswith("Installing revision 7: ")
    assert culprit in event["message"]


@pytest.mark.release_only
def test_never_sleeps_on_an_answer_that_has_come(cluster, guard, tmp_path):
    """libcurl 7.88 loses a wake-up now and then, and more often when it is slowed down."""
    revision = kube_apiserver_sized().publish(cluster)
    trace = tmp_path / "polls"
    slowed = guard.under("strace", "-ttT", "-e", "trace=poll,recvfrom,sendto", "-o", trace)
    for _ in range(60):
        revision.install(slowed, "--dry-run")
        assert not re.search(r"poll\(.*, \d{4,}\) += 0 \(Timeout\)", trace.read_text())
