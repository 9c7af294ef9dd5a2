"""Manifests whose names end in .yml, .json or .manifest are managed in place, and so are links."""

import pytest

from harness.revisions import Revision, install_plain, plain_manifest, revisions_on_disk, tree, untouched

ENDINGS = [".yml", ".json", ".manifest"]


def static_pods(guard):
    return {pod["pod"]: pod for pod in guard.run("status", "-o=json").json["static_pods"]}


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_command_keeps_the_live_files_name(guard, ending):
    live, source = guard.manifest_dir / f"etcd{ending}", guard.home / f"etcd{ending}"

    def assert_live(version):
        assert list(tree(guard.manifest_dir)) == [live.name]
        assert live.read_text() == plain_manifest(version)

    live.write_text(plain_manifest("theirs"))
    assert list(static_pods(guard)) == ["etcd"]
    assert f"--- {live}" in install_plain(guard, plain_manifest(1), "--dry-run").stdout

    for version in (1, 2, 3):
        source.write_text(plain_manifest(version))
        guard.run("install", f"--manifest={source}", "--offline", "--settle=0", code=0)
        assert_live(version)
    status = static_pods(guard)["etcd"]
    assert (status["revision"], status["drift"], status["duplicates"]) == (4, [], [])

    guard.run("rollback", live, code=0)
    assert_live(2)
    guard.run("prune", "--static-pod-name=etcd", "--max-eligible-revision=4", code=0)
    assert 3 in revisions_on_disk(guard, "etcd") and 1 not in revisions_on_disk(guard, "etcd")

    live.write_text(plain_manifest("edited"))
    shown = guard.run("status", code=1).stdout
    assert f"{live}: edited" in shown and "installer-guard adopt etcd" in shown
    live.write_text("broken: [")
    guard.run("rollback", "etcd", code=0)
    assert_live(2)


def test_fresh_write_is_left_to_settle(guard):
    (guard.manifest_dir / "etcd.manifest").write_text(plain_manifest("just edited"))
    with untouched(guard):
        install_plain(guard, plain_manifest(1), "--settle=1h", "--timeout=200ms", code=3)


def test_operators_revision_replaces_it_too(cluster, guard):
    (guard.manifest_dir / "etcd-pod.json").write_text(plain_manifest("theirs"))
    Revision(7).publish(cluster).install(guard)
    assert list(tree(guard.manifest_dir)) == ["etcd-pod.json"]
    assert static_pods(guard)["etcd-pod"]["revision"] == 7


def test_of_two_with_one_stem_the_yaml_is_live_and_the_other_a_duplicate(guard):
    for name in ("etcd.yaml", "etcd.json"):
        (guard.manifest_dir / name).write_text(plain_manifest(name))
    assert static_pods(guard)["etcd"]["duplicates"] == [str(guard.manifest_dir / "etcd.json")]
    with untouched(guard):
        assert "etcd.json" in install_plain(guard, plain_manifest(1), code=1).last_line
        assert "same stem" in guard.run("rollback", guard.manifest_dir / "etcd.json", code=2).last_line


class TestLink:
    """What a link leads to may be a checkout or a read-only image, so it is never written to."""

    @pytest.fixture
    def elsewhere(self, guard, tmp_path):
        path = tmp_path / "checkout.yaml"
        path.write_text(plain_manifest("linked"))
        (guard.manifest_dir / "etcd.yaml").symlink_to(path)
        return path

    @pytest.mark.parametrize("command, code", [(["install", "--manifest=new.yaml", "--pod=etcd"], 0),
                                               (["apply", "new.yaml"], 7)], ids=["install", "apply"])
    def test_change_replaces_it_and_says_so(self, guard, elsewhere, command, code):
        (guard.home / "new.yaml").write_text(plain_manifest(1))
        for flags, expected in ((["--dry-run"], 0), ([], code)):
            result = guard.run(*command, "--offline", "--settle=0", *flags, code=expected)
            assert f"symbolic link to {elsewhere}" in result.stderr
        assert tree(guard.manifest_dir) == {"etcd.yaml": (0o600, plain_manifest(1).encode())}
        assert elsewhere.read_text() == plain_manifest("linked")
        guard.run("rollback", "etcd", code=0)
        assert (guard.manifest_dir / "etcd.yaml").read_text() == plain_manifest("linked")

    def test_it_stays_while_it_leads_to_the_right_content(self, guard, elsewhere):
        assert "symbolic link" not in install_plain(guard, plain_manifest("linked")).stderr
        assert (guard.manifest_dir / "etcd.yaml").is_symlink()
        assert static_pods(guard)["etcd"]["drift"] == []

    @pytest.mark.parametrize("harm", [lambda path: path.write_text("broken: ["), lambda path: path.unlink()],
                             ids=["broken", "dangling"])
    def test_rollback_replaces_it_and_says_so(self, guard, elsewhere, harm):
        install_plain(guard, plain_manifest("linked"))
        harm(elsewhere)
        assert f"symbolic link to {elsewhere}" in guard.run("rollback", "etcd", code=0).stderr
        assert tree(guard.manifest_dir) == {"etcd.yaml": (0o600, plain_manifest("linked").encode())}
