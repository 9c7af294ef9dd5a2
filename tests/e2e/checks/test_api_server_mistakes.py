"""Changes to kube-apiserver that leave it running, or never starting, and the cluster down."""

import pytest

from harness.control_plane import PKI, add_mount, answers, set_flag

pytestmark = pytest.mark.release_only


def test_self_signed_serving_certificate(plane):
    plane.make_serving_certificate("self-signed")
    result = plane.assert_undone(plane.serving_with("self-signed"), "not trusted.*self.signed")
    assert "api-admin" in answers(result, "failed")


@pytest.mark.long
@pytest.mark.parametrize("flag, value, check, cause", [
    ("client-ca-file", f"{PKI}/front-proxy-ca.crt", "api-admin", "HTTP 401"),
    ("authorization-mode", "RBAC", "api-kubelet", "HTTP 403.*system:node:cp1"),
    ("etcd-prefix", "/other", "cluster-identity", "another cluster's data"),
    ("service-account-issuer", "https://other.invalid", "service-account-token", "no longer accepts"),
    ("api-audiences", "other", "service-account-token", "audiences"),
    ("kubelet-certificate-authority", f"{PKI}/ca.crt", "kubelet-access", "x509"),
], ids=["front proxy's CA", "no Node authorizer", "another prefix", "another issuer", "another audience",
        "self-signed kubelets"])
def test_server_is_ready_but_refuses_its_clients(plane, flag, value, check, cause):
    result = plane.assert_undone(set_flag(plane.lab.manifest("kube-apiserver"), flag, value), cause)
    assert check in answers(result, "failed") and check in result.stderr


@pytest.mark.long
def test_missing_host_path(plane):
    manifest = add_mount(plane.lab.manifest("kube-apiserver"), "/etc/kubernetes/absent.yaml", "File")
    plane.assert_undone(manifest, "/etc/kubernetes/absent.yaml")


@pytest.mark.long
def test_probe_that_gets_401(plane):
    plane.assert_undone(set_flag(plane.lab.manifest("kube-apiserver"), "anonymous-auth", "false"), r"\b401\b")
