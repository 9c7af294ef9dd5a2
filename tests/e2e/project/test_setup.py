"""Fetching the Kubernetes programs, against a mirror of the release on loopback."""

import hashlib
import http.server
import os
import shutil
import threading
from pathlib import PurePosixPath

import pytest

from harness import ROOT
from harness.process import run

KUBECTL = b"#!/bin/sh\necho the mirror\\'s kubectl\n"
TOOLS = "chmod curl dirname mkdir mktemp mv rm sha256sum uname".split()


class Mirror(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = self.server.files.get(PurePosixPath(self.path).name)
        self.send_response(404 if body is None else 200)
        self.end_headers()
        self.wfile.write(body or b"")


@pytest.fixture
def mirror():
    with http.server.HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests = []
        server.files = {"kubectl": KUBECTL, "kubectl.sha256": hashlib.sha256(KUBECTL).hexdigest().encode()}
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch_kubectl(mirror, tmp_path):
    """Runs the script on a machine that has neither micromamba nor Kubernetes."""
    (tmp_path / "bin").mkdir()
    for tool in TOOLS:
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    env = {"PATH": tmp_path / "bin", "HOME": tmp_path,
           "KUBERNETES_RELEASE_URL": f"http://127.0.0.1:{mirror.server_port}"}
    return lambda **more: run([ROOT / "tests/setup/kubernetes.sh", "kubectl"], env=env | more)


def cached_files(home):
    return [path for path in home.glob(".cache/**/*") if path.is_file()]


def test_a_verified_download_is_announced_and_cached(fetch_kubectl, mirror, tmp_path):
    first = fetch_kubectl()
    assert first.code == 0 and first.stdout.startswith("Installing kubectl"), first
    [kubectl] = cached_files(tmp_path)
    assert kubectl.read_bytes() == KUBECTL and os.access(kubectl, os.X_OK)
    assert PurePosixPath(mirror.requests[-1]).match("/v1.*/bin/linux/*/kubectl")

    mirror.requests.clear()
    second = fetch_kubectl()
    assert (second.code, second.stdout, mirror.requests) == (0, "", [])


@pytest.mark.parametrize("name, content, complaint", [
    ("kubectl", KUBECTL[:-1], "checksum"),
    ("kubectl.sha256", b"", "checksum"),
    ("kubectl.sha256", None, "404"),
], ids=["cut-short", "empty-checksum", "no-checksum"])
def test_an_unverified_download_is_not_kept(fetch_kubectl, mirror, tmp_path, name, content, complaint):
    mirror.files[name] = content
    result = fetch_kubectl()
    assert result.code != 0 and complaint in result.last_line, result
    assert cached_files(tmp_path) == []


@pytest.mark.parametrize("directory", ["assets", "bin"], ids=["KUBEBUILDER_ASSETS", "PATH"])
def test_a_program_that_the_user_has_is_not_fetched(fetch_kubectl, mirror, tmp_path, directory):
    (tmp_path / "assets").mkdir()
    (tmp_path / directory / "kubectl").touch(0o755)
    result = fetch_kubectl(KUBEBUILDER_ASSETS=tmp_path / "assets")
    assert (result.code, result.stdout, mirror.requests) == (0, "", [])
