"""One fault at a time, between the program and a real API server.

No test asks how soon something happens. A fault outlasts the harness's patience, so a program that waits for
it fails the test, however slow the machine is. test_schedules.py and tests/unit/test_deadlines.c ask more.
"""

import signal
import socket
import threading
from contextlib import ExitStack

import pytest

from harness import DATA, consistently, eventually, faults, pods, rule
from harness.namespaces import in_network_of
from harness.process import Process
from harness.proxy import HttpProxy, TcpProxy
from harness.waiting import PATIENCE

PODS = [rule("list watch", "pods")]
CHECK = ("check", "--revision=7", "-o", "json")
WAIT = ("wait", "--revision=7", "--settle=0", "-o", "json")
# The list just before the deadline would hide a watch that is never replaced. This puts it out of reach.
NO_LAST_LOOK = "--timeout=1h"
PAST_HANDSHAKE = 4000  # bytes from the server


@pytest.fixture
def token_file(cluster, tmp_path):
    path = tmp_path / "token"
    path.write_text(cluster.add_account(PODS).token)
    return path


@pytest.fixture
def route(cluster, guard, token_file):
    """Puts a new proxy between the guard and the server."""
    def through(kind, **options):
        proxy = stack.enter_context(kind(cluster.server, **options))
        guard.env["KUBECONFIG"] = cluster.write_kubeconfig({"tokenFile": str(token_file)}, server=proxy.url)
        return proxy

    with ExitStack() as stack:
        yield through


@pytest.fixture
def proxy(route):
    return route(HttpProxy)


@pytest.fixture
def blocker(cluster):
    """It comes last in the list, so that any part of the list alone looks clear."""
    for revision in (1, 2, 3):
        cluster.add_installer(revision, pods.succeeded())
    return cluster.add_installer(6, pods.running())


def assert_saw_the_whole_list(result):
    assert result.code == 3, result
    assert [pod["verdict"] for pod in result.json["pods"]] == ["terminated"] * 3 + ["blocking"]


def assert_clear_once_it_ends(waiter, cluster, blocker):
    assert waiter.running, waiter.wait()
    cluster.set_status(blocker, pods.succeeded())
    result = waiter.wait()
    assert (result.code, result.json["result"]) == (0, "clear"), result


def run_to_the_deadline(guard, command, seconds=3):
    result = guard.run(*command, f"--timeout={seconds}s")
    assert result.seconds >= seconds, result
    return result


BROKEN_ANSWERS = {
    "reset-before-the-answer": faults.reset(),
    "reset-in-mid-body": faults.reset(after=3000),
    "cut-in-mid-body": faults.cut(after=3000),
    "body-truncated-unnoticed-by-http": faults.truncate(after=3000),
    "empty-body": faults.answer(200, faults.JSON),
    "empty-object": faults.answer(200, faults.JSON, b"{}"),
    "500": faults.refusal(500),
    "503": faults.refusal(503),
    "504": faults.refusal(504),
    "html-502": faults.html_page(502),
    "html-404": faults.html_page(404),
    "html-200": faults.html_page(200),
}


@pytest.mark.parametrize("fault", BROKEN_ANSWERS.values(), ids=BROKEN_ANSWERS)
def test_a_broken_list_is_asked_for_again(guard, proxy, blocker, fault):
    proxy.inject("list", fault, times=2)
    assert_saw_the_whole_list(guard.run(*CHECK))
    assert len(proxy.struck()) == 2


@pytest.mark.parametrize("fault", [faults.reset, faults.cut])
def test_a_connection_broken_in_mid_body_under_http2_is_replaced(guard, route, blocker, fault):
    proxy = route(TcpProxy)
    proxy.inject("connection", fault(after=PAST_HANDSHAKE), times=2)
    assert_saw_the_whole_list(guard.run(*CHECK))
    assert len(proxy.struck()) == 2


@pytest.mark.parametrize("kind, link, fault", [
    pytest.param(HttpProxy, "list", faults.freeze(), id="frozen-before-the-answer"),
    pytest.param(HttpProxy, "list", faults.freeze(after=3000), id="frozen-in-mid-body"),
    pytest.param(HttpProxy, "list", faults.drip(1, 0.05), id="dripping"),
    pytest.param(TcpProxy, "connection", faults.freeze(), id="frozen-in-the-handshake"),
    pytest.param(TcpProxy, "connection", faults.freeze(after=PAST_HANDSHAKE), id="frozen-under-http2"),
])
class TestAStalledConnection:
    def test_is_given_up_for_a_new_one(self, guard, route, blocker, kind, link, fault):
        proxy = route(kind)
        proxy.inject(link, fault)
        assert_saw_the_whole_list(guard.run(*CHECK, "--timeout=12s"))
        assert proxy.struck()

    def test_does_not_delay_the_deadline(self, guard, route, blocker, kind, link, fault):
        route(kind).inject_always(link, fault)
        result = run_to_the_deadline(guard, WAIT, seconds=2)
        assert result.code == 5 and "timed out" in result.last_line, result

    def test_does_not_delay_sigterm(self, guard, route, blocker, kind, link, fault):
        proxy = route(kind)
        proxy.inject_always(link, fault)
        waiter = guard.start(*WAIT, NO_LAST_LOOK)
        eventually(proxy.struck)
        assert_stops_at_once(waiter)


def assert_stops_at_once(process):
    """A request that was left to run on would be reported as timed out, or would be made again."""
    with process.paused():
        said = process.stderr
        process.signal(signal.SIGTERM)
    result = process.wait()
    assert result.code == 128 + signal.SIGTERM and "timed out" not in result.stderr[len(said):], result


def test_a_list_that_drips_fast_enough_is_read(guard, proxy, blocker):
    proxy.inject_always("list", faults.drip(97, 0.005))
    assert_saw_the_whole_list(guard.run(*CHECK))
    assert proxy.struck()


@pytest.mark.parametrize("kind, fault", [
    pytest.param("list", faults.refusal(429, retry_after=2), id="429-on-a-list"),
    pytest.param("watch", faults.refusal(429, retry_after=2), id="429-on-a-watch"),
    pytest.param("list", faults.refusal(503, retry_after=2), id="503"),
    pytest.param("watch", faults.error_event(429, retryAfterSeconds=2), id="in-an-error-event"),
])
def test_retry_after_is_honoured(guard, cluster, proxy, blocker, kind, fault):
    proxy.inject(kind, fault)
    waiter = guard.start(*WAIT)
    refused, = eventually(proxy.struck)
    following = eventually(lambda: proxy.links[proxy.links.index(refused) + 1:])[0]
    assert following.began_at - refused.struck_at > 1.99
    assert_clear_once_it_ends(waiter, cluster, blocker)


def test_retry_after_does_not_delay_the_deadline(guard, proxy, blocker):
    proxy.inject_always("list", faults.refusal(429, retry_after=3600))
    result = run_to_the_deadline(guard, WAIT, seconds=5)
    assert result.code == 5 and "HTTP 429" in result.last_line, result
    assert len(proxy.struck()) <= 2  # on a loaded machine, the first may time out unread


def test_retry_after_does_not_delay_sigterm(guard, proxy, blocker):
    proxy.inject_always("list", faults.refusal(429, retry_after=3600))
    waiter = guard.start(*WAIT, NO_LAST_LOOK)
    waiter.wait_for("HTTP 429")
    assert_stops_at_once(waiter)


@pytest.mark.parametrize("fault, cause", [
    pytest.param(faults.refusal(503), "HTTP 503: injected 503", id="5xx"),
    pytest.param(faults.html_page(502), "HTTP 502: not an answer of the Kubernetes API", id="html"),
    pytest.param(faults.endless(500, b"<html>", b"sorry "), "HTTP 500", id="endless-error-page"),
])
def test_a_lasting_error_is_retried_with_pauses_and_then_named(guard, proxy, blocker, fault, cause):
    proxy.inject_always("list", fault)
    result = run_to_the_deadline(guard, WAIT, seconds=5)
    assert result.code == 5 and cause in result.last_line, result
    assert "<html>" not in result.stderr
    assert len(proxy.links) <= 25

    asked = len(proxy.links)
    guard.start(*WAIT, NO_LAST_LOOK)
    eventually(lambda: len(proxy.links) >= asked + 3)


BROKEN_WATCHES = {
    "410": faults.refusal(410),
    "410-in-an-error-event": faults.error_event(410),
    "error-event": faults.answer(200, faults.JSON, (DATA / "pods/watch-error-500.ndjson").read_bytes()),
    "5xx": faults.refusal(503),
    "html": faults.html_page(200),
    "reset": faults.reset(),
    "ends-at-once": faults.answer(200, faults.JSON),
}


@pytest.mark.parametrize("fault", BROKEN_WATCHES.values(), ids=BROKEN_WATCHES)
def test_a_broken_watch_is_followed_by_a_list(guard, cluster, proxy, blocker, fault):
    proxy.inject_always("watch", fault)
    waiter = guard.start(*WAIT)
    eventually(lambda: proxy.struck() and len(proxy.seen("list")) >= 2)
    assert_clear_once_it_ends(waiter, cluster, blocker)


@pytest.mark.parametrize("fault", [faults.reset, faults.cut, faults.truncate])
def test_an_event_broken_in_mid_body_is_not_lost(guard, cluster, proxy, blocker, fault):
    proxy.inject_always("watch", fault(after=500))
    waiter = guard.start(*WAIT)
    eventually(lambda: proxy.seen("watch"))
    assert_clear_once_it_ends(waiter, cluster, blocker)
    assert proxy.struck()


def test_410_on_a_continue_token_starts_the_list_over(guard, cluster, route):
    def expire(request):
        cluster.add_installer(1, pods.running())  # on the page that has been read
        faults.refusal(410)(request)

    for revision in (2, 3, 4):
        cluster.add_installer(revision, pods.succeeded())
    proxy = route(HttpProxy, page_size=2)
    proxy.inject("page", expire)
    result = guard.run(*CHECK, code=3)
    assert [pod["verdict"] for pod in result.json["pods"]] == ["blocking"] + ["terminated"] * 3
    assert [link.kind for link in proxy.links] == ["list", "page", "list", "page"]


@pytest.mark.parametrize("fault", [faults.refusal(500), faults.cut(after=2500)], ids=["500", "cut"])
def test_a_broken_page_neither_loses_nor_repeats_pods(guard, route, blocker, fault):
    proxy = route(HttpProxy, page_size=2)
    proxy.inject("page", fault)
    assert_saw_the_whole_list(guard.run(*CHECK))
    assert proxy.struck()


def test_a_watch_that_goes_silent_does_not_hide_the_end(guard, cluster, proxy, blocker):
    proxy.inject_always("watch", faults.silence())
    waiter = guard.start(*WAIT, NO_LAST_LOOK)
    eventually(proxy.struck)
    assert_clear_once_it_ends(waiter, cluster, blocker)


def test_a_watch_that_goes_silent_does_not_hide_a_new_blocker(guard, cluster, proxy):
    def silence_while_one_starts(request):
        if not proxy.struck():
            cluster.add_installer(6, pods.running())
        faults.silence()(request)

    cluster.add_installer(5, pods.succeeded())
    proxy.inject_always("watch", silence_while_one_starts)
    guard.start(*WAIT, "--min-wait=6s").wait_for(f"installer-6-{cluster.node}")


@pytest.mark.parametrize("fault", [faults.reset, faults.cut, faults.freeze])
def test_a_watch_whose_http2_connection_dies_does_not_hide_the_end(guard, cluster, route, blocker, fault):
    now = threading.Event()
    proxy = route(TcpProxy)
    proxy.inject("connection", fault(after=now.is_set))
    waiter = guard.start(*WAIT, NO_LAST_LOOK)
    waiter.wait_for(blocker)
    now.set()
    eventually(proxy.struck)
    assert_clear_once_it_ends(waiter, cluster, blocker)


def test_a_token_rotated_in_mid_wait_is_used(guard, cluster, proxy, blocker, token_file):
    old, new = cluster.add_account(PODS), cluster.add_account(PODS)
    token_file.write_text(old.token)
    waiter = guard.start(*WAIT)
    eventually(lambda: proxy.seen("watch"))
    token_file.write_text(new.token)
    cluster.api.delete(cluster.path("serviceaccounts", old.name))
    assert_clear_once_it_ends(waiter, cluster, blocker)
    assert proxy.links[0].headers["Authorization"] == f"Bearer {old.token}"
    assert proxy.seen("list")[-1].headers["Authorization"] == f"Bearer {new.token}"


def test_a_token_rotated_under_a_request_is_tried_after_the_401(guard, proxy, blocker, token_file):
    def rotate(request):
        token_file.write_text(valid)
        faults.relay(request)

    valid = token_file.read_text()
    token_file.write_text("expired")
    proxy.inject("list", rotate)
    assert_saw_the_whole_list(guard.run(*CHECK))
    assert [link.status for link in proxy.links] == [401, 200]


@pytest.mark.release_only
def test_the_wait_outlasts_a_restart_of_the_real_server(guard, private_cluster):
    blocker = private_cluster.add_installer(6, pods.running())
    account = private_cluster.add_account(PODS)
    waiter = guard.start(*WAIT, "--timeout=5m", f"--kubeconfig={account.kubeconfig}")
    waiter.wait_for(blocker)
    private_cluster.server.stop()
    consistently(lambda: waiter.running)
    private_cluster.server.start()
    assert_clear_once_it_ends(waiter, private_cluster, blocker)


@pytest.mark.parametrize("code", [301, 302, 307, 308])
def test_a_redirect_carries_no_credentials_elsewhere(guard, cluster, proxy, code):
    with TcpProxy(cluster.server) as elsewhere:
        proxy.inject_always("list", faults.answer(code, {"Location": f"{elsewhere.url}/api/v1/pods"}))
        assert "redirect" in guard.run(*CHECK, code=5).last_line
        assert not elsewhere.links


LIST = b'{"kind":"PodList","items":['
PAST_THE_LIMITS = {
    "one-string": (LIST + b'{"metadata":{"name":"', b"x", "16 MiB"),
    "nesting": (LIST + b'{"spec":', b"[", "100 levels"),
    "values": (LIST + b'{"spec":[', b"0,", "500000 values"),
    "pods": (LIST, b'{"metadata":{"name":"a","namespace":"b"}},', "500000 pods"),
    "bytes": (LIST, b" ", "GiB|1024 MiB"),
}


@pytest.mark.release_only  # ASan needs more memory than the cap
@pytest.mark.parametrize("start, filler, limit", PAST_THE_LIMITS.values(), ids=PAST_THE_LIMITS)
def test_an_answer_past_the_limits_is_refused_under_a_memory_cap(guard, proxy, start, filler, limit):
    proxy.inject_always("list", faults.endless(200, start, filler))
    checker = guard.under("prlimit", f"--data={64 << 20}").start(*CHECK, "--timeout=10m")
    checker.wait_for(f"limit of .*({limit})", timeout=600)
    assert checker.wait().code == 5


@pytest.fixture
def deaf_dns(guard, apiserver, tmp_path):
    """A guard with no network but loopback, where the DNS server never answers; and that server's socket."""
    (tmp_path / "resolv.conf").write_text("nameserver 127.0.0.1\noptions timeout:30 attempts:5\n")
    (tmp_path / "nsswitch.conf").write_text("hosts: dns\n")
    script = """ip link set lo up
                for file in resolv.conf nsswitch.conf; do mount --bind $file /etc/$file; done
                [ ! -d /run/nscd ] || mount -t tmpfs none /run/nscd
                echo ready >&2
                exec sleep infinity"""
    kubeconfig = tmp_path / "kubeconfig"
    kubeconfig.write_text(apiserver.kubeconfig.read_text().replace("127.0.0.1", "api.test"))
    holder = Process(["unshare", "--net", "--mount", "sh", "-ec", script], cwd=tmp_path)
    try:
        holder.wait_for("ready")
        with in_network_of(holder.pid, lambda: socket.socket(type=socket.SOCK_DGRAM)) as server:
            server.bind(("127.0.0.1", 53))
            server.settimeout(PATIENCE)
            inside = guard.under("nsenter", "--net", "--mount", f"--target={holder.pid}")
            inside.env |= {"KUBECONFIG": kubeconfig, "NODE_NAME": "node"}
            yield inside, server
    finally:
        holder.kill()


@pytest.mark.root
def test_a_deaf_dns_server_does_not_delay_the_deadline(deaf_dns):
    guard, server = deaf_dns
    result = run_to_the_deadline(guard, WAIT)
    assert result.code == 5 and "looking up the name" in result.last_line, result
    assert b"\3api\4test" in server.recv(512)


@pytest.mark.root
def test_a_deaf_dns_server_does_not_delay_sigterm(deaf_dns):
    guard, server = deaf_dns
    waiter = guard.start(*WAIT)
    assert b"\3api\4test" in server.recv(512)
    assert_stops_at_once(waiter)
