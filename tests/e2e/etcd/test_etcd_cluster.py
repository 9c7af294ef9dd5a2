"""What we make of real etcd members that are well, dead, hung, cut off, removed or split."""

import http.server
import os
import ssl
import threading

import pytest

from harness.waiting import eventually


@pytest.fixture
def expect(driver):
    """Waits until a member's node sees exactly these members as healthy, and this cost of a restart."""
    def wait(member, healthy, restart, *hints):
        def look():
            view = driver("cluster", member, *hints).json
            names = " ".join(name for name, each in view["members"].items() if each["healthy"])
            assert (names, view["restart"]) == (healthy, restart), view
            return view
        return eventually(look)
    return wait


def test_three_members_as_they_fail_one_by_one(etcd, driver, expect):
    cp1, cp2, cp3 = etcd.start(3)
    view = expect(cp2, "cp1 cp2 cp3", "safe")
    assert [name for name, each in view["members"].items() if each["local"]] == ["cp2"]
    assert sum(each["leader"] for each in view["members"].values()) == 1
    assert view["quorum"] and view["db_size"] > 0 and view["quota"] == 2 << 30 and view["alarms"] == []

    with cp3.process.paused():
        assert not driver("cluster", cp1).json["members"]["cp3"]["healthy"]
        assert "cp3 is not healthy" in expect(cp1, "cp1 cp2", "costs-quorum")["reason"]
        assert expect(cp3, "cp1 cp2", "safe")["members"]["cp3"]["local"]

    cp3.stop()
    assert "takes no connection" in expect(cp3, "cp1 cp2", "safe")["members"]["cp3"]["problem"]
    # As on kubeadm's first node, whose manifest names no other member.
    cp3.flags["initial-cluster"] = f"cp3={cp3.peer_url}"
    cp3.write_manifests()
    assert driver("cluster", cp3).json["sight"] == "unanswered"
    expect(cp3, "cp1 cp2", "safe", cp2.url)

    cp2.stop()
    assert not driver("cluster", cp1).json["quorum"]
    expect(cp1, "", "no-quorum")


def test_a_member_that_serves_but_cannot_be_counted_on(etcd, expect):
    cp1, cp2, cp3 = etcd.start(3)
    cp3.start(listen_peer_urls=etcd.new_url())
    cp3.await_serving()
    assert "peer address" in expect(cp1, "cp1 cp2", "costs-quorum")["members"]["cp3"]["problem"]

    # The others would learn that it has removed them, and stop, if they could dial it.
    cp3.start(force_new_cluster="true")
    cp3.await_serving()
    assert "same members" in expect(cp1, "cp1 cp2", "costs-quorum")["members"]["cp3"]["problem"]


def test_a_learner_has_no_vote_and_a_removed_member_is_none(etcd, expect):
    [cp1] = etcd.start(1)
    expect(cp1, "cp1", "only-voter")

    cp2 = etcd.new_member("cp2")
    cp1.etcdctl("member", "add", "cp2", "--learner", f"--peer-urls={cp2.peer_url}")
    assert len(expect(cp1, "cp1", "only-voter")["members"]) == 2
    cp2.start(initial_cluster=f"cp1={cp1.peer_url},cp2={cp2.peer_url}", initial_cluster_state="existing")
    assert expect(cp2, "cp1 cp2", "safe")["members"]["cp2"]["learner"]
    expect(cp1, "cp1 cp2", "only-voter")

    identity = cp2.id
    eventually(lambda: cp1.etcdctl("member", "promote", identity))
    expect(cp1, "cp1 cp2", "one-of-two")
    eventually(lambda: cp1.etcdctl("member", "remove", identity))
    assert list(expect(cp2, "cp1", "no-member")["members"]) == ["cp1"]


def test_each_way_in(etcd, driver, expect):
    [cp1] = etcd.start(1, cert_file="/pki/serving.crt", key_file="/pki/serving.key")
    expect(cp1, "cp1", "only-voter")  # by the API server's certificate, as etcd's own is not for a client

    (cp1.manifests / "etcd.yaml").rename(cp1.manifests / ".etcd.yaml")
    os.mkfifo(cp1.manifests / "a-pipe.yaml")
    expect(cp1, "cp1", "no-member")  # an external etcd

    (etcd.directory / "pki/client.key").unlink()
    view = driver("cluster", cp1).json
    assert view["sight"] == "not-asked" and "client.key: No such file" in view["problem"]


def test_a_member_without_tls(etcd, driver, expect):
    member = etcd.new_member("cp1")
    member.url, peer_url = (url.replace("https", "http") for url in (member.url, member.peer_url))
    member.flags, member.api_flags = {"data-dir": "/data/etcd", "name": "cp1"}, {}
    member.start(listen_client_urls=member.url, advertise_client_urls=member.url, listen_peer_urls=peer_url,
                 initial_advertise_peer_urls=peer_url, initial_cluster=f"cp1={peer_url}")
    expect(member, "cp1", "only-voter")


class Impostor(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.send_response(200)
        self.send_header("Content-Type", "application/grpc")
        self.send_header("grpc-status", "0")
        self.end_headers()
        self.wfile.write(self.server.body)


@pytest.mark.parametrize("body", [b"", b"\0\0\0\0\0", b"\0\0\0\0\2\n\0", b"\xff" * 4000],
                         ids=["nothing", "empty-message", "empty-header", "noise"])
def test_nonsense_is_no_answer(etcd, driver, body):
    member = etcd.new_member("cp1")
    member.write_manifests()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(etcd.directory / "pki/server.crt", etcd.directory / "pki/server.key")
    with http.server.ThreadingHTTPServer(("127.0.0.1", int(member.url.split(":")[2])), Impostor) as server:
        server.socket, server.body = context.wrap_socket(server.socket, server_side=True), body
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            view = driver("cluster", member).json
        finally:
            server.shutdown()
    assert (view["sight"], view["quorum"], view["restart"]) == ("unanswered", False, "unknown")


def test_keys_are_read_in_pages_of_any_size(etcd, driver, tmp_path):
    [cp1] = etcd.start(1)
    # Small values make the pages grow, until one of the large values is more than an answer may hold.
    sizes = {f"/a/{number:02}": 1 if number < 12 else 1_400_000 for number in range(26)}
    for key, size in {**sizes, "/a": 2, "/a0": 3}.items():
        (tmp_path / "value").write_bytes(bytes(size))
        driver("put", cp1, key, tmp_path / "value")
    assert cp1.etcdctl("get", "/a0", "--print-value-only").stdout == "\0\0\0\n"

    assert list(driver("range", cp1, "/a/", 0).json.items()) == list(sizes.items())
    assert list(driver("range", cp1, "/a/", 9, "serializable").json) == list(sizes)[:9]
    assert driver("range", cp1, "/a/", 0, "keys-only").json == dict.fromkeys(sizes, 0)
    assert driver("range", cp1, "/a", 0, "exact").json == {"/a": 2}
    cp1.stop()
    assert "takes no connection" in driver("range", cp1, "/a/", 0, code=5).stderr
