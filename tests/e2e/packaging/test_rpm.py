"""The RPM, built on Debian. Its dependencies cannot be checked here: rpm knows no installed package."""

import pytest

from harness import ROOT
from harness.baseline import assert_takes_a_baseline
from harness.host import BOOT, RESUME_PATH, SETTINGS, Host
from harness.releases import RELEASES, released_package
from harness.revisions import Revision, fingerprint
from harness.shipping import VERSION, assert_does_the_main_job, assert_hardened, make, output
from harness.upgrade import assert_upgrades

pytestmark = pytest.mark.xdist_group("test_rpm")
TIMER = "installer-guard-health.timer"


@pytest.fixture(scope="module")
def rpm(tmp_path_factory):
    build = tmp_path_factory.mktemp("build")
    make("rpm", BUILD=build)
    [package] = set(build.glob(f"installer-guard-{VERSION}-1*.rpm")) - set(build.glob("*.src.rpm"))
    return package


def test_rpmlint_is_content(rpm):
    packages = list(rpm.parent.glob("*.rpm"))
    report = output("rpmlint", "--strict", "--config", ROOT / "packaging/rpm/rpmlint.toml", *packages)
    assert "2 packages and 0 specfiles checked; 0 errors, 0 warnings" in report


@pytest.mark.root
def test_it_installs_into_a_scratch_root_verifies_and_does_the_main_job(rpm, cluster, tmp_path):
    root = tmp_path / "root"
    scratch = ["rpm", f"--root={root}", "--dbpath=/var/lib/rpm", "--nodeps", "--noscripts"]
    output(*scratch, "--install", rpm)
    assert output(*scratch, "--verify", "installer-guard") == ""
    assert (root / "usr/share/licenses/installer-guard/LICENSE").exists()
    assert (root / "usr/share/man/man8/installer-guard.8.gz").exists()
    assert_hardened(root / "usr/bin/installer-guard")
    assert_hardened(root / "usr/bin/installer-guard-steer")
    assert_does_the_main_job(root / "usr/bin/installer-guard", cluster, tmp_path / "node")


def test_every_setting_is_kept_by_an_upgrade(rpm):
    files = output("rpm", "--query", "--queryformat=[%{FILENAMES} %{FILEFLAGS:fflags}\n]", "--package", rpm)
    kept = {line.split()[0] for line in files.splitlines() if line.endswith(" cn")}  # config, noreplace
    assert kept == {f"{SETTINGS}/{path.name}" for path in (ROOT / "unit/config").iterdir()}


def test_install_reinstall_and_erase_under_systemd(rpm, systemd):
    host = Host(systemd)
    host.wipe()
    Revision(7).install_as_go(host)
    node = fingerprint(host.path("/etc/kubernetes"))
    host.run("rpm", "--install", "--nodeps", systemd.share(rpm))
    assert TIMER in host.our_units("list-unit-files", "disabled")
    assert host.our_units("list-unit-files", "enabled") == {BOOT, RESUME_PATH}
    assert host.our_units("list-units", "active,failed") == {RESUME_PATH}

    host.configure("common", NODE_NAME="edited")
    host.systemctl("enable", "--now", TIMER)
    host.run("rpm", "--reinstall", "--nodeps", systemd.share(rpm))
    assert host.our_units("list-unit-files", "enabled") == {TIMER, BOOT, RESUME_PATH}
    assert host.our_units("list-units", "active") == {TIMER, RESUME_PATH}

    host.run("rpm", "--erase", "installer-guard")
    assert not host.our_units("list-units", "active")
    [saved] = host.path(SETTINGS).iterdir()
    assert saved.name == "common.conf.rpmsave" and 'NODE_NAME="edited"' in saved.read_text()
    assert fingerprint(host.path("/etc/kubernetes")) == node


def test_it_takes_a_first_baseline(rpm, systemd):
    host = Host(systemd)
    assert_takes_a_baseline(host, ["rpm", "--upgrade", "--replacepkgs", "--nodeps", systemd.share(rpm)])
    host.run("rpm", "--erase", "installer-guard")


@pytest.mark.parametrize("release", RELEASES)
def test_upgrade_from_an_earlier_release(rpm, systemd, tmp_path, release):
    old, new = (["rpm", "--upgrade", "--nodeps", systemd.share(each)]
                for each in (released_package(release, "rpm", tmp_path), rpm))
    host = Host(systemd)
    assert_upgrades(host, release, old, new)

    host.systemctl("disable", "--now", BOOT, RESUME_PATH)
    host.run("rpm", "--reinstall", "--nodeps", systemd.share(rpm))
    assert host.our_units("list-unit-files", "enabled") == host.our_units("list-units", "active") == {TIMER}
    host.run("rpm", "--erase", "installer-guard")
