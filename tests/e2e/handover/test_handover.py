"""--handover on a real control plane, with clients that would notice a single failed request."""

import contextlib
import signal

import pytest

from harness import consistently, eventually
from harness.clients import Clients
from harness.control_plane import NODE_IP, PKI, SLOW, encryption_with, new_key

pytestmark = [pytest.mark.release_only, pytest.mark.long, pytest.mark.since("1.31")]

POD = "kube-apiserver"
QUICK = ("--handover", "--no-rehearse", "--settle=0", "--ready-for=2s", "-o=json")
CRASHES = "--add=enable-admission-plugins=NoSuchPlugin"
END_WATCHES = "shutdown-watch-termination-grace-period"
RECORD = "/etc/kubernetes/static-pod-resources/.installer-guard/api-server.handover"
# What installer-guard-resume.service has.
AS_THE_UNIT = ("setpriv", "--no-new-privs", "--bounding-set=-all,+chown,+dac_override,+fowner,+sys_ptrace")


@pytest.fixture(scope="module")
def clients(selfhosted):
    with contextlib.closing(Clients(selfhosted)) as made:
        yield made


@contextlib.contextmanager
def undisturbed(clients):
    leaders, runs = clients.leaders(), clients.controller_runs()
    with clients.polling() as counts:
        yield
    print(counts)
    assert {place: each["failures"] for place, each in counts.items()} == {"node": [], "service": []}
    assert all(each["requests"] for each in counts.values())
    assert (clients.leaders(), clients.controller_runs()) == (leaders, runs)


def live_text(lab):
    return (lab.manifests / f"{POD}.yaml").read_text()


def processes(lab, name):
    return lab.run("pgrep", "--exact", "--runstates=D,R,S", name, check=False).stdout.split()


def slices(lab):
    return lab.kubectl("get", "endpointslices", "-oname").stdout.split()


def assert_nothing_left(lab):
    assert not lab.path(RECORD).exists()
    assert not [path.name for path in lab.manifests.iterdir() if "installer-guard" in path.name]
    assert not processes(lab, "handover-steer")
    eventually(lambda: len(processes(lab, POD)) == 1)
    assert "installer-guard" not in lab.run("ls", "/run").stdout
    assert slices(lab) == ["endpointslice.discovery.k8s.io/kubernetes"]
    own = lab.kubectl("get", "endpointslice/kubernetes", "-ojson").json
    assert (own["endpoints"][0]["addresses"], own["ports"][0]["port"]) == ([NODE_IP], 6443)
    assert lab.kubectl("get", "service/kubernetes", "-ojson").json["spec"]["ports"][0]["targetPort"] == 6443


def start_and_kill(lab, guard, change, at, number=signal.SIGKILL):
    run = guard.start("set", POD, change, *QUICK)
    run.wait_for(at, SLOW)
    lab.signal(run, number)
    return run.wait(SLOW)


def handover_in_status(guard):
    [pod] = guard.run("status", POD, "-o=json", timeout=SLOW).json["static_pods"]
    return pod["handover"]


def test_a_good_change_costs_no_request(selfhosted, guard, clients, tmp_path):
    (tmp_path / "policy").write_text("apiVersion: audit.k8s.io/v1\nkind: Policy\n"
                                     "rules: [{level: Metadata, resources: [{resources: [configmaps]}]}]")
    with undisturbed(clients):
        result = guard.run("set", POD, "--handover", "--settle=0", "-o=json", f"--flag={END_WATCHES}=2s",
                           f"--flag=audit-policy-file={PKI}/policy.yaml", "--mount=/var/log/audit:rw",
                           f"--file={PKI}/policy.yaml={tmp_path}/policy",
                           "--flag=audit-log-path=/var/log/audit/api.log", code=0, timeout=SLOW)
    assert (result.json["result"], result.json["handover"]) == ("ready", "complete")
    assert "polled-service" in selfhosted.path("/var/log/audit/api.log").read_text()
    assert_nothing_left(selfhosted)


def test_a_server_that_crashes_is_undone_behind_the_stand_in(selfhosted, guard, clients):
    good = live_text(selfhosted)
    with undisturbed(clients):
        result = guard.run("set", POD, CRASHES, *QUICK, code=8, timeout=SLOW)
    assert (result.json["recovered"], result.json["handover"]) == (True, "complete")
    assert live_text(selfhosted) == good
    assert_nothing_left(selfhosted)
    if "audit-log-path" in good:
        assert "polled-node" in selfhosted.path("/var/log/audit/stand-in-api.log").read_text()


def test_after_a_kill_clients_are_served_and_resume_goes_back(selfhosted, guard, clients):
    good = live_text(selfhosted)
    with undisturbed(clients):
        start_and_kill(selfhosted, guard, CRASHES, at="is live")
        eventually(lambda: len(processes(selfhosted, POD)) == 1, SLOW, interval=1)
        keys = selfhosted.kubectl("get", "--raw=/.well-known/openid-configuration").json["jwks_uri"]
        assert keys == f"https://{NODE_IP}:6443/openid/v1/jwks"
        shown = handover_in_status(guard)
        assert (shown["phase"], shown["stand_in_serves"], shown["abandoned"]) == ("serving", True, True)
        screen = guard.run("status", "--strict", code=6, timeout=SLOW).stdout
        print(screen)
        assert "a stand-in takes new connections" in screen and "installer-guard resume" in screen
        guard.run("resume", code=8, timeout=SLOW)
    assert live_text(selfhosted) == good
    assert_nothing_left(selfhosted)


def test_ctrl_c_after_the_commit_hands_back_to_no_server_that_is_untried(selfhosted, guard, clients):
    good = live_text(selfhosted)
    with undisturbed(clients):
        run = guard.start("set", POD, "--flag=authorization-mode=RBAC", *QUICK, "--skip-check=preflight")
        run.wait_for("is live", SLOW)
        selfhosted.signal(run, signal.SIGINT)
        run.wait(SLOW)
        assert guard.run("resume", "-o=json", code=8, timeout=SLOW).json["handover"] == "complete"
    assert live_text(selfhosted) == good
    assert_nothing_left(selfhosted)


def test_after_a_kill_a_repair_goes_in_behind_the_stand_in(selfhosted, guard, clients):
    with undisturbed(clients):
        start_and_kill(selfhosted, guard, CRASHES, at="is live")
        eventually(lambda: len(processes(selfhosted, POD)) == 1, SLOW, interval=1)
        unsafe = guard.run("set", POD, "--flag=etcd-prefix=/other", "--dry-run", timeout=SLOW)
        assert "is not safe beside this change" in unsafe.stderr
        result = guard.run("set", POD, CRASHES.replace("--add", "--drop"), "--flag=v=5", *QUICK, code=0,
                           timeout=SLOW)
    assert result.json["handover"] == "complete"
    assert_nothing_left(selfhosted)


def test_rollback_by_hand(selfhosted, guard, clients):
    good = live_text(selfhosted)
    with undisturbed(clients):
        run = guard.start("set", POD, "--flag=v=1", *QUICK, "--ready-for=4m")
        run.wait_for("must stay so", SLOW)
        assert not handover_in_status(guard)["abandoned"]
        assert "the stand-in serves until" in guard.run("rollback", POD, code=0).stderr
        result = run.wait(SLOW)
    assert (result.code, result.json["handover"]) == (7, "complete")
    assert live_text(selfhosted) == good
    assert_nothing_left(selfhosted)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_run_that_ends_before_the_commit_leaves_nothing(selfhosted, guard, clients, number):
    good = live_text(selfhosted)
    with undisturbed(clients):
        start_and_kill(selfhosted, guard, "--flag=v=2", at="starting a stand-in", number=number)
        if number == signal.SIGKILL:
            assert "still open" in guard.run("restart", POD, *QUICK, code=2, timeout=SLOW).last_line
            guard.run("resume", code=0, timeout=SLOW)
    assert live_text(selfhosted) == good
    assert_nothing_left(selfhosted)


def test_the_stand_in_outlasts_a_failure_that_is_not_undone(selfhosted, guard, clients):
    """The new server is ready by its probes, and knows none of its clients."""
    with undisturbed(clients):
        result = guard.run("set", POD, f"--flag=client-ca-file={PKI}/front-proxy-ca.crt", *QUICK,
                           "--skip-check=preflight", "--rollback=never", "--wait-ready=60s", code=7,
                           timeout=SLOW)
        assert result.json["handover"] == "open"
        watch = guard.under(*AS_THE_UNIT).start("resume", "--watch")
        watch.wait_for("the stand-in goes on serving")
        consistently(lambda: processes(selfhosted, "handover-steer"), duration=3)
        guard.run("rollback", POD, code=0)
        assert watch.wait(SLOW).code == 0
    assert watch.stderr.count("go back with") == 1
    assert_nothing_left(selfhosted)


def test_the_kubelets_word_does_not_save_a_server_that_fails_its_probes(selfhosted, guard, clients):
    with undisturbed(clients):
        result = guard.run("set", POD, "--flag=anonymous-auth=false", *QUICK, "--skip-check=preflight",
                           "--wait-ready=1h", code=8, timeout=SLOW)
    assert "its probe fails: GET https://127.0.0.1:6443/livez: HTTP 401" in result.stderr
    assert_nothing_left(selfhosted)


def test_renewed_certificates_are_taken_up_in_place(selfhosted, guard, clients):
    before, good = processes(selfhosted, POD), live_text(selfhosted)
    for name in ("apiserver", "scheduler.conf"):
        selfhosted.run("kubeadm", "certs", "renew", name, "--config=/etc/kubernetes/kubeadm.yaml")
    with clients.polling() as counts:
        result = guard.run("restart", "--stale", "--in-place", *QUICK, code=0, timeout=SLOW)
    assert not any(each["failures"] for each in counts.values())
    assert result.json["restarted"] == [POD, "kube-scheduler"] and "handed back" in result.stderr
    assert_nothing_left(selfhosted)
    assert processes(selfhosted, POD) != before and live_text(selfhosted) == good


def test_refusals(selfhosted, guard, tmp_path):
    good = live_text(selfhosted)
    (tmp_path / "meminfo").write_text("MemAvailable:     307200 kB\n")
    (tmp_path / "ca.crt").write_text(selfhosted.path(f"{PKI}/ca.crt").read_text() * 2)
    lonely = guard.under()
    lonely.binary = tmp_path / "installer-guard"
    lonely.binary.write_bytes(guard.binary.read_bytes())
    lonely.binary.chmod(0o755)

    for runner, change, cause in [
        (guard, "--flag=etcd-prefix=/other", "a change of etcd"),
        (guard, "--flag=bind-address=" + NODE_IP, "--bind-address"),
        (guard, f"--file={PKI}/ca.crt={tmp_path}/ca.crt", "--client-ca-file"),
        (guard.seeing(tmp_path / "meminfo", at="/proc/meminfo"), "--flag=v=3", "300 MiB of memory"),
        (guard.under("setpriv", "--bounding-set=-bpf,-sys_admin"), "--flag=v=3", "CAP_BPF"),
        (lonely, "--flag=v=3", "cannot run"),
    ]:
        result = runner.run("set", POD, change, *QUICK, "--skip-check=preflight", code=2, timeout=SLOW)
        assert "no handover is possible" in result.last_line and cause in result.last_line
    assert "not kube-apiserver" in guard.run("restart", "etcd", *QUICK, code=2, timeout=SLOW).last_line
    assert "would serve" in guard.run("restart", POD, *QUICK, "--dry-run", code=0, timeout=SLOW).stderr
    assert live_text(selfhosted) == good
    assert_nothing_left(selfhosted)


def test_a_stand_in_that_dies_is_reported(selfhosted, guard):
    run = guard.start("set", POD, "--flag=v=4", *QUICK)
    port = run.wait_for(r"starting a stand-in .*:(\d+)$", SLOW)[1]
    run.wait_for("is live", SLOW)
    [stand_in] = selfhosted.run("pgrep", "--full", f"^{POD} .*--secure-port={port}").stdout.split()
    selfhosted.run("kill", "-KILL", stand_in)
    result = run.wait(SLOW)
    assert (result.code, result.json["handover"]) == (0, "broken")
    assert "may have had an outage" in result.stderr
    assert_nothing_left(selfhosted)


def test_a_plain_change_names_both_cures_and_the_flag_only_once(selfhosted, guard, clients):
    hint = f"installer-guard set {POD} --flag {END_WATCHES}=2s"
    with clients.polling() as counts:
        first = guard.run("set", POD, f"--unset={END_WATCHES}", "--flag=v=0", *QUICK[1:], code=0,
                          timeout=SLOW)
    # With no endpoint, a connection through the Service may hang until the server is back.
    assert counts["node"]["failures"]
    assert counts["service"]["failures"] or counts["service"]["longest_gap"] > 1
    assert first.stderr.index("with --handover") < first.stderr.index("is live") < first.stderr.index(hint)
    assert hint not in guard.run("restart", POD, *QUICK[1:], code=0, timeout=SLOW).stderr


def test_a_client_at_localhost_is_named(selfhosted, guard):
    kubeconfig = selfhosted.path("/etc/kubernetes/scheduler.conf")
    usual = kubeconfig.read_text()
    kubeconfig.write_text(usual.replace(NODE_IP, "localhost"))
    result = guard.run("restart", POD, *QUICK, "--dry-run", timeout=SLOW)
    kubeconfig.write_text(usual)
    assert result.code == 0 and result.stderr.count("will have the usual outage") == 1
    assert "kube-scheduler will have" in result.stderr


def test_a_reboot_leaves_nothing(selfhosted, guard):
    """The clients do not survive it, so no later test may use them. Its turn is left to the next."""
    good = live_text(selfhosted)
    start_and_kill(selfhosted, guard, CRASHES, at="is live")
    said = selfhosted.reboot(before_kubelet=(guard.binary, "resume", "--boot"))
    assert "its stand-in is gone" in said
    assert live_text(selfhosted) == good
    assert len(list(selfhosted.manifests.glob("*.json"))) == 0

    guard.under(*AS_THE_UNIT).run("resume", "--watch", code=0, timeout=SLOW)
    selfhosted.await_ready()
    assert_nothing_left(selfhosted)


def test_new_keys_are_refused_even_if_the_manifest_stays(selfhosted, guard):
    """It comes last, as it leaves keys that rule a handover out."""
    keys, first = selfhosted.path(f"{PKI}/keys.yaml"), new_key("first")
    keys.write_text(encryption_with(first))
    encrypt = ("set", POD, f"--flag=encryption-provider-config={PKI}/keys.yaml")
    assert "a change of encryption" in guard.run(*encrypt, *QUICK, code=2, timeout=SLOW).last_line
    assert "--handover" not in guard.run(*encrypt, *QUICK[1:], code=0, timeout=SLOW).stderr
    guard.run("restart", POD, *QUICK, "--dry-run", code=0, timeout=SLOW)

    keys.write_text(encryption_with(new_key("second"), first))
    assert "since the server started" in guard.run("restart", POD, *QUICK, code=2, timeout=SLOW).last_line
