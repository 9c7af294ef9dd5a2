"""Every form of credentials, each shown to work by a real API server that accepts it."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import eventually, pods, rule
from harness.cluster import encode
from harness.encodings import SAVED_AS, YAML_SAVED_AS
from harness.relay import Relay

READ_PODS = [rule("list watch", "pods")]
NOWHERE = "https://127.0.0.1:1"
MOUNT_ACCOUNT = """mount -t tmpfs tmpfs /run && mkdir -p /run/secrets/kubernetes.io &&
                   ln -s "$0" /run/secrets/kubernetes.io/serviceaccount && exec "$@" """


@pytest.fixture
def blocker(cluster):
    return cluster.add_installer(6, pods.running())


@pytest.fixture
def sees_blocker(guard, blocker):
    """Asserts that these flags and variables lead to our server and namespace, with the right to list."""
    def sees_blocker(*flags, **env):
        assert blocker in guard.run("check", "--timeout=20s", *flags, env=env, code=3).last_line
    return sees_blocker


@pytest.fixture
def config(cluster):
    return yaml.safe_load(cluster.kubeconfig.read_text())


@pytest.fixture
def stranger(tmp_path):
    """A certificate and its key, which the server has never heard of."""
    certificate, key = tmp_path / "stranger.crt", tmp_path / "stranger.key"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=stranger",
                    "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return {"client-certificate": str(certificate), "client-key": str(key)}


def save(path, config):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(config))
    return path


def key_pair(cluster, user):
    return "".join((cluster.server.pki / f"{user}.{part}").read_text() for part in ("crt", "key"))


def both_in(pem):
    return {"client-certificate": str(pem), "client-key": str(pem)}


def trusting(cluster, authority):
    return cluster.write_kubeconfig(certificate_authority=authority, certificate_authority_data=None)


def in_pod(guard, cluster, directory):
    """A runner that has a service account's files where a pod has them, and no kubeconfig."""
    (directory / "token").write_text(cluster.add_account(READ_PODS).token)
    (directory / "namespace").write_text(cluster.namespace)
    shutil.copy(cluster.server.pki / "ca.crt", directory)
    pod = guard.under("unshare", "--mount", "sh", "-c", MOUNT_ACCOUNT, directory)
    pod.env |= {"KUBECONFIG": None, "KUBERNETES_SERVICE_HOST": "127.0.0.1",
                "KUBERNETES_SERVICE_PORT": cluster.server.url.rpartition(":")[2]}
    return pod


@pytest.mark.root
@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_in_cluster(cluster, guard, blocker, tmp_path, host):
    with Relay(cluster.server.url, host) as relay:
        service = {"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": relay.port}
        assert blocker in in_pod(guard, cluster, tmp_path).run("check", env=service, code=3).last_line
        assert relay.connections


@pytest.mark.root
def test_in_cluster_token_is_read_again(cluster, guard, blocker, tmp_path):
    waiter = in_pod(guard, cluster, tmp_path).start("wait", "--settle=0")
    waiter.wait_for(blocker)
    powerless = cluster.add_account()  # so that the server says whose token it got
    (tmp_path / "token").write_text(powerless.token)
    cluster.set_status(blocker, pods.succeeded())
    result = waiter.wait()
    assert result.code == 5 and powerless.name in result.last_line


@pytest.mark.root
def test_order_is_flag_then_variable_then_in_cluster_then_home(cluster, guard, config, tmp_path):
    def kubeconfig_for(namespace, path):
        config["contexts"][0]["context"]["namespace"] = namespace
        return save(path, config)

    def namespace(*flags, **env):
        return pod.run("check", "-o", "json", *flags, env=env, code=0).json["namespace"]

    pod = in_pod(guard, cluster, tmp_path)
    flag = kubeconfig_for("kube-system", tmp_path / "flag")
    variable = kubeconfig_for("kube-public", tmp_path / "variable")
    kubeconfig_for("default", guard.home / ".kube/config")
    assert namespace("--kubeconfig", flag, KUBECONFIG=variable) == "kube-system"
    assert namespace(KUBECONFIG=variable) == "kube-public"
    assert namespace() == cluster.namespace
    assert namespace(KUBECONFIG=kubeconfig_for(None, tmp_path / "unset")) == cluster.namespace  # as kubectl
    assert namespace(KUBERNETES_SERVICE_HOST=None) == "default"


def test_no_credentials(guard):
    assert "--kubeconfig" in guard.run("check", "--node=a", code=2).last_line


def test_context_is_chosen_by_flag(guard, config, sees_blocker, tmp_path):
    config["contexts"].append({"name": "other", "context": {"cluster": "gone"}})
    path = save(tmp_path / "config", config | {"current-context": "other"})
    sees_blocker("--context=lab", KUBECONFIG=path)
    assert "lob" in guard.run("check", "--kubeconfig", path, "--context=lob", code=2).last_line


def test_merged_list_takes_each_entry_from_the_first_file_with_it(cluster, config, sees_blocker, tmp_path):
    user = {"name": "admin", "user": {"client-certificate": "admin.crt", "client-key": "../pki/admin.key"}}
    shutil.copytree(cluster.server.pki, tmp_path / "pki")
    (tmp_path / "empty").touch()
    (tmp_path / "comment").write_text("# nothing yet\n")
    files = [tmp_path / "missing", tmp_path / "empty", "", tmp_path / "comment",
             save(tmp_path / "first", {"clusters": config["clusters"], "current-context": "lab"}),
             save(tmp_path / "pki/second", {"users": [user], "current-context": "other"}),
             save(tmp_path / "third", {"contexts": config["contexts"],
                                       "clusters": [{"name": "lab", "cluster": {"server": NOWHERE}}],
                                       "users": [{"name": "admin", "user": {"token": "wrong"}}]})]
    sees_blocker(KUBECONFIG=":".join(map(str, files)))


def test_authority_and_token_file_are_relative_to_the_kubeconfig(cluster, sees_blocker, tmp_path):
    shutil.copy(cluster.server.pki / "ca.crt", tmp_path)
    (tmp_path / "token").write_text(cluster.add_account(READ_PODS).token + "\n")
    sees_blocker(KUBECONFIG=cluster.write_kubeconfig({"tokenFile": "token"}, certificate_authority="ca.crt",
                                                     certificate_authority_data=None))


def test_credentials_of_the_kubelet(cluster, guard, tmp_path):
    if not cluster.api.find("/api/v1/nodes/lab-node"):
        cluster.add_node("lab-node")
    pem = tmp_path / "kubelet-client-current.pem"
    pem.write_text(key_pair(cluster, "node"))
    env = {"NODE_NAME": "lab-node", "KUBECONFIG": cluster.write_kubeconfig(both_in(pem))}
    guard.run("check", env=env, code=0)

    blocker = cluster.add_installer(6, pods.running(), nodeName="lab-node")
    waiter = guard.start("wait", "--settle=0", "--poll-interval=1h", "--timeout=2h", env=env)
    waiter.wait_for(blocker)
    cluster.set_status(blocker, pods.succeeded())
    assert waiter.wait().code == 0


def issue_certificate(pki, directory, seconds):
    """A certificate for the user "poller" that expires soon, in one file with its key."""
    (directory / "index").touch()
    (directory / "ca.conf").write_text("[lab]\ndatabase=index\nserial=serial\npolicy=dn\n[dn]\nCN=supplied\n")
    script = """openssl req -new -key "$0/admin.key" -subj /CN=poller -out request &&
                openssl ca -batch -config ca.conf -name lab -cert "$0/ca.crt" -keyfile "$0/ca.key" \\
                    -rand_serial -notext -enddate "$(date -ud "$1 sec" +%y%m%d%H%M%SZ)" \\
                    -md sha256 -outdir . -in request -out client.pem && cat "$0/admin.key" >>client.pem"""
    subprocess.run(["sh", "-c", script, pki, str(seconds)], cwd=directory, check=True)
    return directory / "client.pem"


@pytest.mark.release_only
def test_rotated_certificate_is_used_once_the_old_one_has_expired(cluster, guard, blocker, tmp_path):
    cluster.grant("poller", [rule("list", "pods")])
    pem = issue_certificate(cluster.server.pki, tmp_path, seconds=10)
    old = shutil.copy(pem, tmp_path / "old.pem")
    waiter = guard.start("wait", "--settle=0", "--kubeconfig", cluster.write_kubeconfig(both_in(pem)))
    waiter.wait_for(blocker)
    pem.write_text(key_pair(cluster, "admin"))
    expiring = cluster.write_kubeconfig(both_in(old))
    eventually(lambda: guard.run("check", "--kubeconfig", expiring).code == 5, interval=1)
    cluster.set_status(blocker, pods.succeeded())
    assert waiter.wait().code == 0


def test_tls_server_name(cluster, guard, sees_blocker):
    with Relay(cluster.server.url, "127.0.0.2") as relay:  # an address that the certificate lacks
        server = f"https://127.0.0.2:{relay.port}"
        guard.run("check", "--kubeconfig", cluster.write_kubeconfig(server=server), code=5)
        sees_blocker(KUBECONFIG=cluster.write_kubeconfig(server=server, tls_server_name="localhost"))
    guard.run("check", "--kubeconfig", cluster.write_kubeconfig(tls_server_name="wrong.invalid"), code=5)


@pytest.mark.parametrize("name", [None, "kubernetes.default.svc"])
def test_proxy_url(cluster, sees_blocker, name):
    with Relay(cluster.server.url, tunnel=True) as proxy:
        url = f"http://user:password@127.0.0.1:{proxy.port}"
        sees_blocker(KUBECONFIG=cluster.write_kubeconfig(server=NOWHERE, proxy_url=url, tls_server_name=name),
                     NO_PROXY="*")
    [request] = proxy.connections
    assert request.startswith("CONNECT 127.0.0.1:1 ") and encode("user:password") in request


def test_proxy_variables_do_not_apply_to_loopback(sees_blocker):
    sees_blocker(HTTPS_PROXY="http://127.0.0.1:1", https_proxy="http://127.0.0.1:1")


@pytest.mark.parametrize("name", [None, "kubernetes.default.svc"])
@pytest.mark.parametrize("exempt", [False, True])
def test_proxy_variables_go_by_the_address_of_the_server(cluster, sees_blocker, exempt, name):
    host = "::ffff:127.0.0.1"  # loopback, in a form that is not exempt by itself
    server = cluster.server.url.replace("127.0.0.1", f"[{host}]")
    trust = {"tls_server_name": name} if name else {"insecure_skip_tls_verify": True,
                                                    "certificate_authority_data": None}
    with Relay(cluster.server.url, tunnel=True) as proxy:
        sees_blocker(KUBECONFIG=cluster.write_kubeconfig(server=server, **trust),
                     HTTPS_PROXY=f"http://127.0.0.1:{proxy.port}", NO_PROXY=host if exempt else None)
    assert bool(proxy.connections) != exempt


def test_untrusted_server_is_refused_at_once(cluster, guard, stranger):
    for authority in (None, stranger["client-certificate"]):
        result = guard.run("wait", "--timeout=1h", "--kubeconfig", trusting(cluster, authority), code=5)
        assert "certificate-authority" in result.last_line


def directory_of_roots(binary):
    """The libcurls of 'make matrix' come from conda-forge, and keep their roots under their own prefix."""
    library = re.search(r"libcurl\S* => (\S+)", subprocess.check_output(["ldd", binary], text=True))[1]
    private = Path(library).parents[1] / "ssl"
    return private if (private / "cacert.pem").exists() else "/etc/ssl/certs"


@pytest.mark.root
def test_named_authority_replaces_the_roots_of_the_system(cluster, guard, stranger, tmp_path):
    roots = tmp_path / "roots"
    roots.mkdir()
    shutil.copy(cluster.server.pki / "ca.crt", roots / "ca-certificates.crt")
    subprocess.run(["openssl", "rehash", roots], check=True)
    (roots / "cacert.pem").symlink_to("ca-certificates.crt")
    host = guard.seeing(roots, at=directory_of_roots(guard.binary))
    for authority, code in ((None, 0), (stranger["client-certificate"], 5)):
        host.run("check", "--kubeconfig", trusting(cluster, authority), code=code)
    inline = encode((tmp_path / "stranger.crt").read_text())
    result = host.run("check", "--kubeconfig", cluster.write_kubeconfig(certificate_authority_data=inline))
    assert result.code == 5 and "not trusted" in result.last_line


def test_insecure_skip_tls_verify(cluster, sees_blocker):
    sees_blocker(KUBECONFIG=cluster.write_kubeconfig(insecure_skip_tls_verify=True,
                                                     certificate_authority_data=None))


def test_rejected_credentials_are_final(cluster, guard, stranger):
    for user in ({"token": "wrong"}, stranger):
        guard.run("wait", "--timeout=1h", "--kubeconfig", cluster.write_kubeconfig(user), code=5)


def test_key_of_another_certificate(cluster, guard, stranger):
    user = stranger | {"client-certificate": str(cluster.server.pki / "admin.crt")}
    result = guard.run("check", "--kubeconfig", cluster.write_kubeconfig(user), code=2)
    assert "client-key" in result.last_line


@pytest.mark.parametrize("key, value", [
    ("as", "someone"), ("as-uid", "7"), ("as-groups", ["admins"]), ("as-user-extra", {"scope": ["all"]}),
    ("username", "someone"), ("password", "secret"), ("auth-provider", {"name": "oidc"})])
def test_unsupported_identity_is_refused_by_name(cluster, guard, config, key, value):
    kubeconfig = cluster.write_kubeconfig(config["users"][0]["user"] | {key: value})
    assert f'"{key}"' in guard.run("check", "--kubeconfig", kubeconfig, code=2).last_line


def test_kubeconfig_as_people_save_it(config, sees_blocker, tmp_path):
    forms = [(yaml.safe_dump(config), YAML_SAVED_AS), (json.dumps(config, indent="\t") + "\n", SAVED_AS)]
    for text, savers in forms:
        for name, saved in savers.items():
            (tmp_path / name).write_bytes(saved(text))
            sees_blocker("--kubeconfig", tmp_path / name)


def test_kubeconfig_with_anchors_nulls_and_wrapped_base64(cluster, config, sees_blocker, tmp_path):
    user = config["users"][0]["user"]
    key = user["client-key-data"]
    (tmp_path / "config").write_text(f"""
        preferences:
        current-context: lab
        contexts: [{{name: lab, context: {{cluster: lab, user: me, namespace: {cluster.namespace}}}}}]
        clusters:
        - name: base
          cluster: &base {json.dumps(config["clusters"][0]["cluster"] | {"server": NOWHERE})}
        - name: lab
          cluster: {{server: "{cluster.server.url}/", <<: *base, proxy-url: ~, insecure-skip-tls-verify: no}}
        users:
        - name: me
          user:
            as-user-extra: {{}}
            auth-provider: null
            exec:
            token: ""
            client-certificate-data: {user["client-certificate-data"]}
            client-key-data: |
              {key[:64]}
              {key[64:]}
        """)
    sees_blocker(KUBECONFIG=tmp_path / "config")


SECRET = "s3cr3t-0123456789"


@pytest.mark.parametrize("user, fields", [
    ({"token": SECRET}, {}),
    ({"token": f"{SECRET}\nX-Header: 1"}, {}),
    ({"token": [SECRET]}, {}),
    ({"password": SECRET}, {}),
    ({"client-certificate-data": SECRET, "client-key-data": SECRET}, {}),
    ({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "echo", "args": [SECRET]}}, {}),
    (None, {"server": f"https://me:{SECRET}@127.0.0.1:1"}),
    (None, {"proxy_url": f"http://me:{SECRET}@127.0.0.1:1"}),
    (None, {"proxy_url": f"htp://me:{SECRET}@127.0.0.1:1"}),
    (None, {"proxy_url": f"http://me:{SECRET}@127.0.0.1:port"}),
])
def test_secret_is_in_no_error(cluster, guard, user, fields):
    kubeconfig = cluster.write_kubeconfig(user, **fields)
    result = guard.run("check", "-v=99", "-o", "json", "--timeout=0.3s", "--kubeconfig", kubeconfig)
    assert result.code in (2, 5)
    assert SECRET not in result.stdout + result.stderr


@pytest.mark.parametrize("text", ['{"token": %s}', '{"token": "%s', "token: *%s", "token: !%s a", "%s",
                                  "token: '%s", "token: !!int %s"])
def test_secret_is_in_no_syntax_error(guard, tmp_path, text):
    (tmp_path / "config").write_text(text % SECRET)
    result = guard.run("check", "-v=99", "--node=a", "--kubeconfig", tmp_path / "config", code=2)
    assert SECRET[:6] not in result.stderr
