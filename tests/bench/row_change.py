"""What a bad flag of kube-apiserver costs on a kubeadm node: when it is refused, and when it is undone."""

import http.client
import ssl
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from harness import eventually
from harness.namespaces import in_network_of
from harness.selfhosted import RECOVERY
from measure import target

POD = "kube-apiserver"
TYPO = "--enable-admision-plugins=AlwaysPullImages"
ADDRESS = "10.254.0.1"  # the lab node's
POLL = 0.1  # seconds


def _is_ready(context):
    connection = http.client.HTTPSConnection(ADDRESS, 6443, timeout=1, context=context)
    try:
        connection.request("GET", "/readyz")
        return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()


def _outage_during(lab, action):
    """The seconds for which /readyz fails, until the action has ended and the server is back."""
    context = ssl.create_default_context(cafile=lab.path("/etc/kubernetes/pki/ca.crt"))

    def watch():
        seconds, deadline = 0, time.monotonic() + 3 * RECOVERY
        while (started := time.monotonic()) < deadline:
            has_ended, is_ready = running.done(), _is_ready(context)
            if has_ended and is_ready:
                return seconds
            time.sleep(POLL)
            if not is_ready:
                seconds += time.monotonic() - started
        raise TimeoutError("the API server has not come back")

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(action)
        outage = in_network_of(lab.pid, watch)
        running.result()
    return outage


def _apply(stage, lab, flag, *flags, code):
    source = stage.directory / f"{POD}.yaml"
    source.write_text(lab.with_flags(POD, flag))
    result = lab.run(stage.binary, "apply", source, *flags, check=False, timeout=3 * RECOVERY)
    if result.code != code:
        raise RuntimeError(result)


def _restore_at_first_log_line(lab):
    """No tool that lets the change go live can do better."""
    def logs():
        paths = lab.path("/var/log/pods").glob(f"kube-system_{POD}-*/{POD}/*.log")
        return {path for path in paths if path.stat().st_size}

    good, old_logs = (lab.manifests / f"{POD}.yaml").read_text(), logs()
    lab.write_manifest(POD, lab.with_flags(POD, TYPO))
    eventually(lambda: logs() - old_logs, RECOVERY, interval=POLL)
    lab.write_manifest(POD, good)


def refusal(stage):
    """apply of a kube-apiserver manifest that the rehearsal refuses"""
    if not (lab := stage.self_hosted()):
        return
    for name, flag in (("a misspelt flag", TYPO), ("a value of the wrong type", "--audit-log-maxage=week")):
        seconds = []

        def refuse():
            started = time.perf_counter()
            _apply(stage, lab, flag, code=2)
            seconds.append(time.perf_counter() - started)

        outage = sum(_outage_during(lab, refuse) for _ in range(stage.rounds(7)))
        print(f"  {name:<26}{statistics.median(seconds):8.1f} s   {len(seconds)} runs")
        target("seconds, at worst", max(seconds), 5)
        target("seconds of outage", outage, 0)


def undoing(stage):
    """The API outage from a misspelt flag with --no-rehearse, beside a script that restores the manifest"""
    if not (lab := stage.self_hosted()):
        return
    actions = {"apply": lambda: _apply(stage, lab, TYPO, "--no-rehearse", "--settle=0", code=8),
               "the script": lambda: _restore_at_first_log_line(lab)}
    outages = {name: [] for name in actions}
    for _ in range(stage.rounds(3)):
        for name, action in actions.items():
            outages[name].append(_outage_during(lab, action))
            lab.await_ready()
    for name, seconds in outages.items():
        print(f"  {name:<26}{statistics.median(seconds):8.1f} s   {len(seconds)} runs, "
              f"{min(seconds):.1f} to {max(seconds):.1f} s")
    ours, script = map(statistics.median, outages.values())
    target("times the script", ours / script, 1.25)
