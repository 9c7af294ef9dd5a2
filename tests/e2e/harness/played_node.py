"""An admin's node with one pod, whose kubelet the test plays: a manifest runs unless it says "broken"."""

import yaml

from . import pods
from .mirrors import StaticPod
from .revisions import RECORDS, static_pod
from .waiting import eventually

QUICK = ("--settle=0", "--ready-for=0", "--wait-ready=1m", "-o=json")


class PlayedNode:
    def __init__(self, cluster, guard):
        self.guard, self._namespace = guard, cluster.namespace
        self.path = guard.manifest_dir / "agent.yaml"
        self._pod = StaticPod(cluster, guard)
        self._pod.mirror_name = f"agent-{cluster.node}"
        self._running, self._is_ill = None, False

    def manifest(self, script):
        return yaml.safe_dump(static_pod("agent", self._namespace, revision=None, script=script))

    def live(self):
        """The live manifest's script, or None."""
        try:
            return yaml.safe_load(self.path.read_text())["spec"]["containers"][0]["command"][-1]
        except FileNotFoundError:
            return None

    def _status(self):
        return pods.crash_loop(restarts=3) if self._is_ill or "broken" in self._running else pods.running()

    def sync(self):
        """One round of the kubelet."""
        live = self.live()
        if live and live != self._running:
            self._running = live
            self._pod.replace_mirror(status=self._status())

    def set_ill(self, is_ill):
        """Whatever manifest is live then crashes, for a reason outside it."""
        self._is_ill = is_ill
        self._pod.set_status(self._status())

    def edit(self, script):
        self.path.write_text(self.manifest(script))
        self.sync()

    def finish(self, process, code=None):
        eventually(lambda: self.sync() or not process.running, interval=0.05)
        self.sync()
        result = process.wait()
        assert code in (None, result.code), result
        return result

    def run(self, *arguments, code=None):
        return self.finish(self.guard.start(*arguments), code)

    def start_apply(self, script, *flags):
        source = self.guard.home / "new.yaml"
        source.write_text(self.manifest(script))
        return self.guard.start("apply", source, *QUICK, *flags)

    def apply(self, script, *flags, code=None):
        return self.finish(self.start_apply(script, *flags), code)

    def abandon(self, script):
        """Kills an `apply` after its commit, before the kubelet has seen that."""
        process = self.start_apply(script)
        process.wait_for("^installed")
        process.kill()

    def open_trials(self):
        return list((self.guard.resource_dir / RECORDS).glob("*.trial"))
