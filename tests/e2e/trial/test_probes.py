"""The manifest's own probes. With --offline they are all that can show a pod to be ready."""

import itertools

import pytest
import yaml

from harness import eventually

pytestmark = pytest.mark.release_only

PORTS = itertools.count(8100, 2)
# The server is a child of the container's first process.
HTTPD = "echo ok >/tmp/index.html; httpd -f -h /tmp -p {} & wait"


@pytest.fixture
def port():
    return next(PORTS)


@pytest.fixture
def install(selfhosted, tmp_path, port):
    """Installs a pod whose port is named "web". Unless it should fail, it gets ample time."""
    name = f"probed-{port}"

    def run(guard, container, probe, code):
        container = container | {"readinessProbe": probe | {"periodSeconds": 1, "timeoutSeconds": 10},
                                 "ports": [{"name": "web", "containerPort": port}]}
        path = tmp_path / f"{name}.yaml"
        path.write_text(pod(name, container))
        return guard.run("install", f"--manifest={path}", "--offline", "--settle=0", "--ready-for=0",
                         f"--wait-ready={8 if code else 50}s", code=code)

    yield run
    for path in selfhosted.manifests.glob(f"*-{port}.yaml"):
        path.unlink()


def pod(name, container):
    spec = {"hostNetwork": True, "terminationGracePeriodSeconds": 1, "containers": [container]}
    return yaml.safe_dump({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})


def shell(script):
    return {"name": "main", "image": "localhost/busybox:lab", "command": ["sh", "-c", script]}


def etcd(selfhosted, port):
    return {"name": "main", "image": selfhosted.manifest("etcd")["spec"]["containers"][0]["image"],
            "command": ["etcd", "--data-dir=/tmp/data", f"--listen-peer-urls=http://127.0.0.1:{port + 1}",
                        f"--listen-client-urls=http://0.0.0.0:{port}",
                        f"--advertise-client-urls=http://127.0.0.1:{port}"]}


@pytest.mark.parametrize("kind", ["httpGet", "tcpSocket"])
def test_a_pod_that_answers_is_ready(selfhosted, guard, install, port, kind):
    install(guard, shell(HTTPD.format(port)), {kind: {"port": "web"}}, code=0)


def test_a_grpc_server_that_serves_is_ready(selfhosted, guard, install, port):
    install(guard, etcd(selfhosted, port), {"grpc": {"port": port}}, code=0)


def test_a_grpc_service_that_is_unknown_is_not(selfhosted, guard, install, port):
    result = install(guard, etcd(selfhosted, port), {"grpc": {"port": port, "service": "other"}}, code=7)
    assert "unknown service" in result.stderr


def test_a_server_on_loopback_is_out_of_the_kubelets_reach(selfhosted, guard, install, port):
    result = install(guard, shell(HTTPD.format(f"127.0.0.1:{port}")), {"httpGet": {"port": "web"}}, code=7)
    assert f"nothing listens on port {port} of the node's address" in result.stderr


def test_another_pod_on_the_port_does_not_answer_for_it(selfhosted, guard, install, port):
    selfhosted.write_manifest(f"other-{port}", pod(f"other-{port}", shell(HTTPD.format(port))))
    eventually(lambda: selfhosted.run("ss", "-Hltn", f"sport = {port}").stdout)

    result = install(guard, shell("sleep 600"), {"httpGet": {"port": "web"}}, code=7)
    assert f"port {port} is held by a process outside the pod" in result.stderr


def test_without_capabilities_a_pod_that_answers_is_still_ready(selfhosted, guard, install, port):
    powerless = guard.under("setpriv", "--bounding-set=-all", "--inh-caps=-all")
    install(powerless, shell(HTTPD.format(port)), {"httpGet": {"port": "web"}}, code=0)


def test_from_another_network_it_says_that_it_cannot_probe(selfhosted, guard, install, port):
    in_a_pod = guard.under("unshare", "--net")
    result = install(in_a_pod, shell(HTTPD.format(port)), {"httpGet": {"port": "web"}}, code=7)
    assert "not on the node's network" in result.stderr
