"""The earlier releases, which released.mk builds from the git history.

    old = released(guard, "0.2.0")  # skips the test in a tarball or a shallow clone
    old.run("status")
"""

import re

import pytest

from .paths import ROOT
from .process import run
from .shipping import make

COMMITS = dict(re.findall(r"^COMMIT_(\S+) := (\w+)$", (ROOT / "tests/e2e/released.mk").read_text(), re.M))
RELEASES = list(COMMITS)


def need_history(commit="HEAD"):
    """Skips the test unless git has the commit. tests/run.py knows such a skip by its first words."""
    if run(["git", f"--git-dir={ROOT}/.git", "cat-file", "-e", commit]).code != 0:
        pytest.skip(f"needs the git history, for {commit}: run it in a full clone")


def released_binary(version, build):
    """The program of a release, in a build directory."""
    need_history(COMMITS[version])
    binary = build / f"released/{version}/installer-guard"
    assert binary.exists(), f"{binary} is missing: run 'make released'"
    return binary


def released(guard, version):
    """A runner like guard, on the same node, that runs a release. Mark the test release_only."""
    old = guard.under()
    old.binary = released_binary(version, guard.binary.parent)
    return old


def released_package(version, kind, build):
    """Builds the "deb" or the "rpm" of a release."""
    need_history(COMMITS[version])
    package = build / f"released/{version}/installer-guard.{kind}"
    make(package, BUILD=build)
    return package
