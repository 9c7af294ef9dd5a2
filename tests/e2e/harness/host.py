"""The systemd lab, as the administrator of a node uses it."""

from .waiting import eventually

SETTINGS = "/etc/installer-guard"
RESUME_PATH, BOOT = "installer-guard-resume.path", "installer-guard-boot.service"
OVERRIDES = "/run/systemd/system.control"


class Host:
    def __init__(self, lab):
        self.lab = lab
        self.run = lab.run
        self.root = lab.root
        self.resource_dir = self.root / "etc/kubernetes/static-pod-resources"
        self.manifest_dir = self.root / "etc/kubernetes/manifests"

    def path(self, inside):
        return self.root / inside.lstrip("/")

    def wipe(self):
        """Removes what an earlier test left, or what is installed on the machine under the lab's overlay."""
        self.systemctl("stop", "installer-guard*")
        self.systemctl("reset-failed")
        self.run("dpkg", "--purge", "installer-guard")
        self.run("rm", "-rf", "/etc/kubernetes", SETTINGS, OVERRIDES, "/usr/local/lib/systemd",
                 "/usr/local/bin/installer-guard")

    def systemctl(self, *arguments, check=True):
        return self.run("systemctl", *arguments, check=check)

    def show(self, unit, name):
        return self.systemctl("show", "--value", f"--property={name}", unit).stdout.strip()

    def await_status(self, unit, text):
        """Waits until 'systemctl status' has a Status line that contains the text."""
        eventually(lambda: any(line.strip().startswith("Status: ") and text in line for line in
                               self.systemctl("status", "--full", unit, check=False).stdout.splitlines()))

    def configure(self, name, **variables):
        """Appends to a file of settings, where the last assignment wins."""
        with self.path(f"{SETTINGS}/{name}.conf").open("a") as settings:
            settings.writelines(f'{variable}="{value}"\n' for variable, value in variables.items())

    def override(self, unit, text):
        drop_ins = self.path(f"{OVERRIDES}/{unit}.d")
        drop_ins.mkdir(parents=True)
        (drop_ins / "test.conf").write_text(text)
        self.systemctl("daemon-reload")

    def join(self, cluster, kubeconfig=None):
        credentials = self.path(f"{SETTINGS}/kubeconfig")
        credentials.write_bytes((kubeconfig or cluster.kubeconfig).read_bytes())
        credentials.chmod(0o600)
        self.configure("common", NODE_NAME=cluster.node)

    def our_units(self, listing, state):
        """The names from 'systemctl list-units' or 'list-unit-files'."""
        lines = self.systemctl(listing, f"--state={state}", "--plain", "--no-legend", "installer-guard*",
                               check=False).stdout.splitlines()
        return {line.split()[0] for line in lines}
