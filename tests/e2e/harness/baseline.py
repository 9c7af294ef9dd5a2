"""The first baseline, which each package takes as it is installed."""

from .revisions import fingerprint, plain_manifest


def assert_takes_a_baseline(host, install):
    """`install` is the command that installs the package, or does so again."""
    host.wipe()
    host.run(*install)
    assert not host.path("/etc/kubernetes").exists()

    live = host.manifest_dir / "etcd.yaml"
    host.manifest_dir.mkdir(parents=True)
    live.write_text(plain_manifest("kubeadm's"))
    before = live.stat()
    host.run(*install)
    assert (live.stat().st_ino, live.stat().st_ctime_ns) == (before.st_ino, before.st_ctime_ns)

    live.write_text(plain_manifest("a colleague's"))
    host.run("installer-guard", "status", "--offline")
    node = fingerprint(host.path("/etc/kubernetes"))
    host.run(*install)
    assert fingerprint(host.path("/etc/kubernetes")) == node

    host.run("installer-guard", "rollback", "etcd")
    assert live.read_text() == plain_manifest("kubeadm's")
