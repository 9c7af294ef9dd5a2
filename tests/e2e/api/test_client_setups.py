"""The client behind proxies and front ends, against a server that is starting, and on another TLS library."""

import json

import pytest

from harness import ROOT, eventually, faults, pods, rule
from harness.cluster import encode
from harness.paths import kubernetes_program
from harness.process import run
from harness.proxy import HttpProxy
from harness.relay import Relay

READ_PODS = [rule("list watch", "pods")]


class SocksRelay(Relay):
    """A SOCKS5 proxy that leads to one server. Its connections are the names or addresses asked for."""

    @staticmethod
    def _accept_tunnel(client):
        with client.makefile("rb", buffering=0) as stream:
            stream.read(stream.read(2)[1])
            client.sendall(b"\5\0")
            kind = stream.read(4)[3]
            host = stream.read({1: 4, 4: 16}.get(kind) or stream.read(1)[0])
            stream.read(2)
        client.sendall(b"\5\0\0\1" + bytes(6))
        return host


@pytest.fixture
def token(cluster):
    return {"token": cluster.add_account(READ_PODS).token}


@pytest.fixture
def front_end(cluster, guard, token):
    """It speaks only HTTP/1.1."""
    with HttpProxy(cluster.server) as proxy:
        guard.env["KUBECONFIG"] = cluster.write_kubeconfig(token, server=proxy.url)
        yield proxy


@pytest.fixture
def both_clients(guard, tmp_path):
    """Lists pods with the program and then with kubectl, which is what it must agree with."""
    def both_clients(kubeconfig):
        guard.run("check", "--kubeconfig", kubeconfig, code=0)
        run([kubernetes_program("kubectl"), "--kubeconfig", kubeconfig, "--cache-dir", tmp_path, "get",
             "--raw", "/version"])
    return both_clients


def test_socks_proxy_looks_up_the_name(cluster, both_clients):
    with SocksRelay(cluster.server.url, tunnel=True) as proxy:
        both_clients(cluster.write_kubeconfig(server="https://localhost:1",
                                              proxy_url=f"socks5://127.0.0.1:{proxy.port}"))
    assert len(proxy.connections) >= 2 and set(proxy.connections) == {b"localhost"}


@pytest.mark.parametrize("name", [None, "kubernetes.default.svc"])
@pytest.mark.parametrize("host", ["localhost", "localhost:443"])
def test_host_header_is_as_the_server_is_written(cluster, front_end, token, both_clients, host, name):
    with Relay(front_end.url, tunnel=True) as proxy:
        both_clients(cluster.write_kubeconfig(token, server=f"https://{host}", tls_server_name=name,
                                              proxy_url=f"http://127.0.0.1:{proxy.port}"))
    assert {link.headers["Host"] for link in front_end.links} == {host}


@pytest.mark.parametrize("entry, direct", [
    ("0:0:0:0:0:FFFF:7F00:1", True), ("[::ffff:127.0.0.1]:{port}", True), ("::ffff:127.0.0.0/120", True),
    ("[::ffff:127.0.0.1]:1", False)])
def test_ipv6_entry_in_no_proxy(cluster, guard, entry, direct):
    port = cluster.server.url.rpartition(":")[2]
    kubeconfig = cluster.write_kubeconfig(server=f"https://[::ffff:127.0.0.1]:{port}",
                                          tls_server_name="localhost")
    with Relay(cluster.server.url, tunnel=True) as proxy:
        guard.run("check", "--kubeconfig", kubeconfig, code=0,
                  env={"HTTPS_PROXY": f"http://127.0.0.1:{proxy.port}", "NO_PROXY": entry.format(port=port)})
    assert bool(proxy.connections) != direct


@pytest.mark.since("1.27")
@pytest.mark.parametrize("watch", [faults.relay, faults.silence(), faults.freeze()],
                         ids=["open", "silent", "with no answer yet"])
def test_no_request_queues_behind_a_watch_over_http_1(cluster, guard, front_end, watch):
    """The service keeps its watch of installers for minutes, and the patch must not wait for that."""
    def add_gated(name, **fields):
        cluster.add_pod(name, nodeName=None, schedulingGates=[{"name": "installer-guard/prechecks"}],
                        nodeSelector={"kubernetes.io/hostname": cluster.node}, **fields)

    def is_watch_of_installers(link):
        return link.kind == "watch" and "labelSelector" in link.query

    account = cluster.add_account(cluster_rules=[rule("list watch patch", "pods"), rule("get", "nodes")])
    kubeconfig = cluster.write_kubeconfig({"token": account.token}, server=front_end.url)
    front_end.choose = lambda link: watch if is_watch_of_installers(link) else faults.relay
    cluster.add_installer(6, pods.running())
    add_gated("held")
    service = guard.start("ungate", "--watch", "--kubeconfig", kubeconfig)
    eventually(lambda: any(map(is_watch_of_installers, front_end.links)))

    add_gated("free", namespace=cluster.add_namespace())
    service.wait_for("^released.*free")
    assert "unavailable" not in service.stderr


@pytest.mark.parametrize("readyz", [403, 500])
def test_run_that_begins_while_the_server_starts(guard, front_end, readyz):
    def choose(link):
        if len(front_end.links) >= 6:
            return faults.relay
        return faults.refusal(readyz if link.path == "/readyz" else 403)

    front_end.choose = choose
    guard.run("check", code=0)


def test_server_that_becomes_ready_just_after_its_refusal(guard, front_end):
    front_end.inject("list", faults.refusal(403))
    guard.run("check", code=0)


def test_refusal_by_a_ready_server_is_final(cluster, guard, front_end):
    kubeconfig = cluster.write_kubeconfig({"token": cluster.add_account().token}, server=front_end.url)
    result = guard.run("wait", "--timeout=1h", "--kubeconfig", kubeconfig, code=5)
    assert [link.status for link in front_end.links] == [403, 200, 403]
    assert "Grant the verb" in result.last_line and "unavailable" not in result.stderr


def test_plugin_has_time_to_run_long_after_the_start(cluster, guard, tmp_path):
    """The watch is renewed after the deadline of the last round, and each request needs a new token."""
    account = cluster.add_account(cluster_rules=[*READ_PODS, rule("get", "nodes")])
    version = "client.authentication.k8s.io/v1"
    credential = {"apiVersion": version, "kind": "ExecCredential",
                  "status": {"token": account.token, "expirationTimestamp": pods.timestamp(1)}}
    plugin = {"apiVersion": version, "command": "echo", "args": [json.dumps(credential)],
              "interactiveMode": "Never"}
    with HttpProxy(cluster.server) as proxy:
        def end_late(request):
            request.query["timeoutSeconds"] = 32
            faults.relay(request)

        proxy.inject("watch", end_late)
        service = guard.start("ungate", "--watch", "--kubeconfig",
                              cluster.write_kubeconfig({"exec": plugin}, server=proxy.url))
        eventually(lambda: len(proxy.seen("watch")) == 2)
    assert "plugin" not in service.stderr


@pytest.mark.release_only
class TestGnuTls:
    @pytest.fixture(autouse=True)
    def use_gnutls(self, guard):
        guard.binary = ROOT / "build/installer-guard-gnutls"  # from gnutls.mk

    def test_inline_certificate(self, cluster, guard):
        assert "client-key-data" in cluster.kubeconfig.read_text()
        guard.run("check", code=0)

    def test_key_of_another_certificate_is_named(self, cluster, guard):
        user = {"client-certificate-data": encode((cluster.server.pki / "admin.crt").read_text()),
                "client-key-data": encode((cluster.server.pki / "node.key").read_text())}
        result = guard.run("check", "--timeout=1h", "--kubeconfig", cluster.write_kubeconfig(user), code=2)
        assert "client-key" in result.last_line
