"""The shipped units on the self-hosted lab's node, in their real sandbox."""

from .process import Process
from .shipping import make
from .waiting import eventually

PREFIX = "/var/lib/guard"
LOG = "/var/log/services.log"
RUNTIME_DIR = "XDG_RUNTIME_DIR=/run/services"
# The lab's first process is a shell, so systemd runs as root's own manager, which sandboxes a service as the
# system's does. It gets a cgroup of its own within the lab's, and so ends with the lab.
MANAGER = """
mkdir -p /sys/fs/cgroup/services /run/services /run/systemd/system
ln -sfn /run/services/systemd/inaccessible /run/systemd/inaccessible
echo $$ >/sys/fs/cgroup/services/cgroup.procs
exec unshare --cgroup --mount sh -c '
    umount /sys/fs/cgroup && mount -t cgroup2 cgroup2 /sys/fs/cgroup &&
    exec /lib/systemd/systemd --user --unit=lab.target'
"""


class Services:
    def __init__(self, lab, binary):
        self.lab = lab
        make("install", binary=binary, DESTDIR=lab.directory, PREFIX=PREFIX)
        units = lab.path(f"{PREFIX}/lib/systemd/system")
        (units / "lab.target").write_text("[Unit]\nDefaultDependencies=no\n")
        # Each service needs basic.target, and the node has no journal.
        (units / "basic.target").write_text("[Unit]\nDefaultDependencies=no\n")
        (units / "service.d").mkdir(exist_ok=True)
        (units / "service.d/log.conf").write_text(f"[Service]\nStandardOutput=append:{LOG}\n")
        # A real node has the kubelet's settings in /var/lib. The lab's are in /tmp, which the sandbox hides.
        (units / "service.d/kubelet.conf").write_text(
            f"[Service]\nBindReadOnlyPaths={lab.directory}/kubelet.yaml\n")
        self._manager = Process([*lab.entrance, "env", "-i", RUNTIME_DIR,
                                 f"SYSTEMD_UNIT_PATH={PREFIX}/lib/systemd/system", "sh", "-ec", MANAGER])
        eventually(lambda: self.systemctl("is-active", "lab.target"))

    def close(self):
        self._manager.kill()

    def systemctl(self, *arguments, **options):
        return self.lab.run("env", RUNTIME_DIR, "systemctl", "--user", *arguments, **options)

    def show(self, unit, name):
        return self.systemctl("show", "--value", f"--property={name}", unit).stdout.strip()

    def configure(self, name, text):
        self.lab.path(f"{PREFIX}/etc/installer-guard/{name}.conf").write_text(text)

    @property
    def log(self):
        """What all services have printed."""
        return self.lab.path(LOG).read_text()
