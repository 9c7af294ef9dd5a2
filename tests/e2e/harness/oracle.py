"""Asks a real kubelet which manifests of a directory it drops: `Oracle(node_lab).dropped(directory)`."""

import re

# A second kubelet, with no API server, runs in the lab just until it has read the directory once. With room
# for no pod, it can start none, and so mounts nothing, whatever the manifests say.
SCRIPT = r"""
kubelet=$1 directory=$2 log=$3
shift 3
"$kubelet" "$@" -v=4 --pod-manifest-path="$directory" --max-pods=0 \
    --enable-server=false --read-only-port=0 --healthz-port=0 \
    --root-dir=/var/lib/oracle --cert-dir=/var/lib/oracle/pki --volume-plugin-dir=/var/lib/oracle/plugins \
    --container-runtime-endpoint="unix://$CONTAINERD_ADDRESS" --cgroups-per-qos=false \
    --enforce-node-allocatable= --fail-swap-on=false --oom-score-adj=0 --protect-kernel-defaults \
    --make-iptables-util-chains=false >"$log" 2>&1 &
until grep -q 'Setting pods for source.*"file"' "$log"; do
    kill -0 $! || exit 1
    sleep 0.2
done
kill -KILL $!
"""


class Oracle:
    def __init__(self, lab, kubelet="kubelet"):
        self._lab = lab
        self._kubelet = kubelet
        self.version = lab.run(kubelet, "--version").stdout.split()[-1]

    def dropped(self, directory):
        """The kubelet's reason for each file that it drops, by the file's name."""
        log = directory.with_suffix(".log")
        log.write_text("")
        # Without this gate some image volumes are dropped, which lint cannot know and only warns of.
        flags = ["--feature-gates=ImageVolume=true"] if int(self.version.split(".")[1]) >= 31 else []
        self._lab.run("sh", "-c", SCRIPT, "sh", self._kubelet, directory, log, *flags, timeout=600)
        text = log.read_text(errors="replace")

        path = rf'path="{re.escape(str(directory))}/([^"]+)"'
        read = set(re.findall(rf'"Reading config file" {path}', text))
        assert read == {file.name for file in directory.iterdir()}, f"the kubelet skipped files: see {log}"
        reasons = re.findall(rf'"Could not process manifest file" err=(.*?) {path}\n', text, re.DOTALL)
        return {name: reason for reason, name in reasons}
