"""From source: make install, uninstall and dist, and the flags of the build."""

import re
import shutil
import tarfile

import pytest

from harness import ROOT
from harness.releases import need_history
from harness.shipping import VERSION, assert_does_the_main_job, assert_hardened, files_under, make, output

pytestmark = pytest.mark.release_only


def test_a_clone_installs_to_a_scratch_prefix_and_does_the_main_job(cluster, tmp_path):
    need_history()
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    output("git", "clone", ROOT.as_uri(), clone)
    make("install", source=clone, PREFIX=prefix, CPPFLAGS="-fmacro-prefix-map=a=b",
         CFLAGS="-O1 -frecord-gcc-switches", LDFLAGS="-Wl,--build-id=0xfeedc0de")
    assert output("git", "status", "--porcelain", cwd=clone) == ""
    shutil.rmtree(clone)

    binary = prefix / "bin/installer-guard"
    assert_does_the_main_job(binary, cluster, tmp_path / "node")
    # The builder's flags were used, and cost none of ours.
    assert " -O1 " in output("readelf", "--string-dump=.GCC.command.line", binary)
    assert "Build ID: feedc0de" in output("readelf", "--notes", binary)
    assert_hardened(binary)


def test_the_default_build_is_hardened(binary):
    assert_hardened(binary)


def test_only_the_steering_program_needs_libbpf(binary):
    assert "libbpf" not in output("ldd", binary)
    assert "libbpf" in output("ldd", f"{binary}-steer")


def test_the_builders_flags_follow_ours_in_every_command(tmp_path):
    plan = make("--dry-run", BUILD=tmp_path, CC="cc", CPPFLAGS="-D_FORTIFY_SOURCE=3", CFLAGS="-Os",
                LDFLAGS="-Wl,-O1")
    commands = [line.split() for line in plan.splitlines() if line.startswith("cc ")]
    compilations = [words for words in commands if "-c" in words]
    links = [words for words in commands if "-c" not in words]
    assert compilations and len(links) == 2
    for words in compilations:
        assert [word for word in words if "FORTIFY" in word] == ["-D_FORTIFY_SOURCE=3"]
        assert words.index("-Os") > words.index("-fstack-protector-strong")
    for link in links:
        assert link.index("-Wl,-O1") > link.index("-pie")


@pytest.mark.parametrize("prefix, etc",
                         [("/usr", "/etc"), ("/usr/local", "/etc"), ("/opt/ig", "/opt/ig/etc")])
def test_units_name_the_installed_paths_without_destdir(binary, tmp_path, prefix, etc):
    stage = tmp_path / "a stage"
    make("install", binary=binary, DESTDIR=stage, PREFIX=prefix)
    installed = {f"/{name}" for name in files_under(stage)}
    assert all(name.startswith((prefix, f"{etc}/installer-guard/")) for name in installed)

    services = list(stage.glob(f"{prefix[1:]}/lib/systemd/system/*.service"))
    assert len(services) == len(list(ROOT.glob("unit/*.service")))
    for service in services:
        settings = re.findall(r"^(?:ExecStart|EnvironmentFile)=-?([^%\s]+)\s", service.read_text(), re.M)
        assert len(settings) == 3 and set(settings) <= installed, service


def test_modes_do_not_depend_on_the_umask(binary, tmp_path):
    output("sh", "-c", 'umask 077 && exec make install DESTDIR="$0" PROGRAM="$1" -o "$1"', tmp_path, binary,
           cwd=ROOT)
    for path in tmp_path.rglob("*"):
        assert path.stat().st_mode & 0o777 == (0o755 if path.is_dir() or path.parent.name == "bin" else 0o644)


def test_edited_settings_survive_install_and_uninstall_and_nothing_else_does(binary, tmp_path):
    make("install", binary=binary, PREFIX=tmp_path)
    edited = tmp_path / "etc/installer-guard/reap.conf"
    edited.write_text("REAP_FLAGS=--stuck-installers\n")
    make("install", binary=binary, PREFIX=tmp_path)
    make("uninstall", PREFIX=tmp_path)
    assert files_under(tmp_path) == {"etc/installer-guard/reap.conf"}
    assert edited.read_text() == "REAP_FLAGS=--stuck-installers\n"
    assert list(tmp_path.rglob("installer-guard*")) == [edited.parent]


def test_the_archive_has_every_tracked_file_and_reproduces_itself(tmp_path):
    release = f"installer-guard-{VERSION}"
    make("dist", BUILD=tmp_path)
    archive = tmp_path / f"{release}.tar.gz"
    output("tar", "-xf", archive, "-C", tmp_path)
    with tarfile.open(archive) as members:
        assert not [name for name in members.getnames() if "__pycache__" in name or "/build/" in name]
    if (ROOT / ".git").exists():
        assert set(output("git", "ls-files", cwd=ROOT).splitlines()) <= files_under(tmp_path / release)

    make("dist", source=tmp_path / release)
    assert (tmp_path / release / "build" / archive.name).read_bytes() == archive.read_bytes()


def test_the_version_is_written_in_one_place():
    sources = ["Makefile", "VERSION", "include", "installer", "packaging", "src", "unit"]
    assert output("grep", "-rlwF", VERSION, *sources, cwd=ROOT) == "VERSION\n"
