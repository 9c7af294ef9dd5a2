"""An upgrade from an earlier release's package, as docs/deploying.md describes it."""

import json

from .host import BOOT, RESUME_PATH, SETTINGS
from .revisions import fingerprint, plain_manifest
from .shipping import VERSION

TIMER = "installer-guard-health.timer"


def _use(host):
    """Leaves edited settings, a running timer, two revisions and a hold."""
    host.configure("common", NODE_NAME="edited")
    host.configure("install-etcd", INSTALL_FLAGS=f"--manifest={SETTINGS}/etcd.yaml --offline --settle=0")
    host.systemctl("enable", "--now", TIMER)
    for version in (1, 2):
        host.path(f"{SETTINGS}/etcd.yaml").write_text(plain_manifest(version))
        host.systemctl("start", "installer-guard-install@etcd")
    host.run("installer-guard", "hold", "--pod=etcd", "--reason=repair")


def _history(host):
    [pod] = json.loads(host.run("installer-guard", "status", "--offline", "-o=json").stdout)["static_pods"]
    return pod["hold"], [(each["revision"], each["source"], each["damaged"]) for each in pod["history"]]


def assert_upgrades(host, release, install_old, install_new):
    """The last two are the commands that install the two packages."""
    host.wipe()
    host.manifest_dir.mkdir(parents=True)
    host.run(*install_old)
    assert host.run("installer-guard", "--version").stdout == f"installer-guard {release}\n"
    _use(host)
    settings = {path.name: path.read_text() for path in host.path(SETTINGS).iterdir()}
    node, history = fingerprint(host.path("/etc/kubernetes")), _history(host)

    host.run(*install_new)
    assert host.run("installer-guard", "--version").stdout == f"installer-guard {VERSION}\n"
    for name in ("common.conf", "install-etcd.conf"):
        assert host.path(f"{SETTINGS}/{name}").read_text() == settings[name]
    assert {path.name for path in host.path(SETTINGS).iterdir()} == {*settings, "metrics.conf", "resume.conf"}
    assert (fingerprint(host.path("/etc/kubernetes")), _history(host)) == (node, history)
    assert host.our_units("list-unit-files", "enabled") == {TIMER, BOOT, RESUME_PATH}
    assert host.our_units("list-units", "active") == {TIMER, RESUME_PATH}

    host.run("installer-guard", "hold", "--pod=etcd", "--release")
    host.run("installer-guard", "rollback", "--pod=etcd")
    assert (host.manifest_dir / "etcd.yaml").read_text() == plain_manifest(1)
    host.systemctl("start", "installer-guard-install@etcd")
    assert (host.manifest_dir / "etcd.yaml").read_text() == plain_manifest(2)
