"""Runs the program under test, away from this machine's credentials, manifests and container runtime."""

import copy
import re

from .labs import Node, join_network
from .paths import SYSTEM_PATH, kubernetes_is_at_least
from .process import Process
from .waiting import PATIENCE

DISK_COMMANDS = {"adopt", "apply", "diff", "edit", "history", "patches", "remove", "restart",
                 "set", "start", "stop",
                 "hold", "install", "installer", "prune", "resume", "rollback", "status", "ungate"}
SANITIZER_REPORT = re.compile(r"^.*: runtime error: |^==\d+==.*Sanitizer", re.MULTILINE)


class Guard:
    def __init__(self, binary, directory):
        self.binary = binary
        self.home = directory / "home"
        self.resource_dir = directory / "static-pod-resources"
        self.manifest_dir = directory / "manifests"
        self._reports = directory / "sanitizer"
        for path in (self.home, self.resource_dir, self.manifest_dir, self._reports):
            path.mkdir(parents=True)
        sanitizer = f"log_path={self._reports}/report:print_stacktrace=1"
        self.env = {"PATH": SYSTEM_PATH, "HOME": self.home, "TMPDIR": self.home, "LC_ALL": "C.UTF-8",
                    "CONTAINER_RUNTIME_ENDPOINT": "none",
                    "ASAN_OPTIONS": sanitizer, "UBSAN_OPTIONS": sanitizer}
        self._wrapper = []
        self._processes = []
        self._on_own_node = False

    def on(self, cluster):
        """A runner whose KUBECONFIG and NODE_NAME lead to a cluster's namespace and node."""
        guard = self.under(*join_network(cluster.server.network_pid))
        guard.env |= {"KUBECONFIG": cluster.kubeconfig, "NODE_NAME": cluster.node}
        return guard

    def with_runtime(self, runtime):
        """A runner that asks the container runtime of a node lab, or a stand-in from harness.cri."""
        guard = self.under()
        if isinstance(runtime, Node) and not kubernetes_is_at_least("1.30"):  # which brought podLogsDir
            guard = self.seeing(runtime.directory / "var/log", at="/var/log")
        guard.env["CONTAINER_RUNTIME_ENDPOINT"] = runtime.runtime_endpoint
        return guard

    def inside(self, selfhosted):
        """A runner on the self-hosted lab's node, as after ssh: the program finds everything by itself."""
        guard = self.under(*selfhosted.entrance)
        del guard.env["CONTAINER_RUNTIME_ENDPOINT"]
        guard.manifest_dir = selfhosted.manifests
        guard.resource_dir = selfhosted.path("/etc/kubernetes/static-pod-resources")
        guard._on_own_node = True
        return guard

    def finding_the_manifests(self):
        """A runner that is not told the manifest directory."""
        guard = self.under()
        guard.manifest_dir = None
        return guard

    def logging_to(self, journald):
        """A runner that sees the journald lab's socket."""
        return self.under("nsenter", "--mount", f"--target={journald.pid}", f"--wdns={self.home}")

    def seeing(self, directory, at):
        """A runner with a directory mounted over another, in a mount namespace of its own. Needs root."""
        return self.under("unshare", "--mount", "sh", "-c", f'mount --bind "$0" {at} && exec "$@"', directory)

    def under(self, *wrapper):
        """A runner that starts the program through another: under("strace", "-f")."""
        guard = copy.copy(self)
        guard.env = dict(self.env)
        guard._wrapper = [*self._wrapper, *wrapper]
        return guard

    def start(self, *arguments, env=None, **options):
        """Starts the program in the background. In env, None removes a variable."""
        variables = {name: str(value) for name, value in (self.env | (env or {})).items()
                     if value is not None}
        command = [*self._wrapper, self.binary, *self._with_directories([str(word) for word in arguments])]
        process = Process(command, **{"env": variables, "cwd": self.home, **options})
        self._processes.append(process)
        return process

    def run(self, *arguments, code=None, timeout=PATIENCE, **options):
        """Runs the program to its end. If a code is given, it must exit with it."""
        __tracebackhide__ = True
        result = self.start(*arguments, **options).wait(timeout)
        assert code in (None, result.code), f"expected exit {code}:\n{result}"
        return result

    def finish(self):
        """Kills what still runs, and returns every run's Result."""
        return [process.kill() for process in self._processes]

    def sanitizer_reports(self):
        """With GCC, UBSan ignores log_path when ASan is linked too, so look at standard error as well."""
        logged = [path.read_text() for path in self._reports.iterdir()]
        return logged + [each.stderr for each in self._processes if SANITIZER_REPORT.search(each.stderr)]

    def _with_directories(self, arguments):
        command = next((word for word in arguments if not word.startswith("-")), None)
        if command not in DISK_COMMANDS or self._on_own_node:
            return arguments
        given = {word.partition("=")[0] for word in arguments}
        defaults = {"--resource-dir": self.resource_dir, "--pod-manifest-dir": self.manifest_dir}
        after = arguments.index(command) + 1
        added = [f"{flag}={path}" for flag, path in defaults.items() if path and flag not in given]
        return arguments[:after] + added + arguments[after:]
