"""How `wait` and `check` use a healthy API server: watching, polling, paging and stopping."""

import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import eventually, pods, rule
from harness.relay import Relay


def requests(process):
    """The verbs of the requests for pods that -v4 has shown so far."""
    queries = re.findall(r"^GET \S+/pods\?(\S+)", process.stderr, re.MULTILINE)
    return ["watch" if "watch=true" in query else "list" for query in queries]


@pytest.fixture
def silent_server():
    """The URL of a port that accepts connections and never answers, and its socket."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        yield f"https://127.0.0.1:{listener.getsockname()[1]}", listener


def test_watch_wakes_us_and_a_fresh_list_decides(cluster, guard):
    blocker = cluster.add_installer(6, pods.running())
    waiter = guard.start("wait", "--settle=0", "--poll-interval=1h", "--timeout=2h", "-v4")
    waiter.wait_for(f"waiting.*{blocker}")
    cluster.set_status(blocker, pods.succeeded())
    result = waiter.wait()
    assert result.code == 0
    assert requests(result).count("list") == 2 and requests(result)[-1] == "list"
    assert not re.search(r"resourceVersion=0\b", result.stderr)


def test_polls_where_watch_is_forbidden(cluster, guard):
    account = cluster.add_account([rule("list", "pods")])
    blocker = cluster.add_installer(6, pods.running())
    waiter = guard.start("wait", "--settle=0", "--poll-interval=100ms", "--timeout=2h", "-v4",
                         "--kubeconfig", account.kubeconfig)
    eventually(lambda: requests(waiter).count("list") >= 4)
    cluster.set_status(blocker, pods.succeeded())
    result = waiter.wait()
    assert result.code == 0
    assert requests(result).count("watch") == 1
    assert requests(result).count("list") <= 3 + result.seconds / 0.1


def test_forbidden_list_names_the_verb_and_the_resource(cluster, guard):
    result = guard.run("wait", "--timeout=1h", "--kubeconfig", cluster.add_account().kubeconfig, code=5)
    assert re.search("list.*pods", result.last_line) and cluster.namespace in result.last_line


def test_one_connection_serves_a_whole_wait(cluster, guard):
    blocker = cluster.add_installer(6, pods.running())
    with Relay(cluster.server.url) as relay:
        kubeconfig = cluster.write_kubeconfig(server=f"https://127.0.0.1:{relay.port}")
        waiter = guard.start("wait", "--settle=200ms", "--kubeconfig", kubeconfig)
        waiter.wait_for(blocker)
        cluster.set_status(blocker, pods.succeeded())
        assert waiter.wait().code == 0
        assert len(relay.connections) == 1


def test_blocker_on_a_later_page_is_found_over_the_same_connection(cluster, guard):
    with ThreadPoolExecutor(4) as pool:
        names = sorted(pool.map(cluster.add_installer, range(1, 511)))
    with Relay(cluster.server.url) as relay:
        kubeconfig = cluster.write_kubeconfig(server=f"https://127.0.0.1:{relay.port}")
        result = guard.run("check", "-v4", "-o", "json", "--kubeconfig", kubeconfig,
                           "--ignore-pod", ",".join(names[:-1]), code=3)
        assert len(relay.connections) == 1
    assert len(requests(result)) > 1
    assert sorted(pod["name"] for pod in result.json["pods"]) == names
    assert names[-1] in result.last_line


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_signal_ends_a_wait(cluster, guard, number):
    blocker = cluster.add_installer(6, pods.running())
    waiter = guard.start("wait", "--timeout=1h", "-o", "json")
    waiter.wait_for(blocker)
    waiter.signal(number)
    result = waiter.wait()
    assert result.code == 128 + number and number.name in result.last_line
    assert result.json["result"] != "clear"


def test_signal_ends_a_request_that_gets_no_answer(cluster, guard, silent_server):
    url, listener = silent_server
    waiter = guard.start("check", "--timeout=1h", "--kubeconfig", cluster.write_kubeconfig(server=url))
    with listener.accept()[0]:
        waiter.signal(signal.SIGTERM)
        assert waiter.wait(timeout=10).code == 143  # less than the request's own limit


def test_unreachable_server_is_named_at_the_deadline(cluster, guard, silent_server):
    url, _ = silent_server
    result = guard.run("wait", "--timeout=0.5s", "--kubeconfig", cluster.write_kubeconfig(server=url), code=5)
    assert url in result.last_line and result.seconds >= 0.5
