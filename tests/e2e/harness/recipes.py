"""The commands of docs/recipes.md, run on a lab's node as the page has them."""

import re

from .control_plane import SLOW
from .paths import ROOT

# The lab has no registry, no add-ons and no terminal, and kubeadm does not manage its kubelet.
SHELL = r"""set -e
cd "$WORK"
PATH=$PROGRAMS:$PATH
export KUBECONFIG=/etc/kubernetes/admin.conf KUBECACHEDIR="$WORK/cache"
kubeadm() {
    case "$1 $2" in
    "upgrade apply") command kubeadm "$@" --yes --force --ignore-preflight-errors=all \
        --skip-phases=preflight,upload-config/kubelet,kubelet-config,bootstrap-token,addon,post-upgrade ;;
    *) command kubeadm "$@" ;;
    esac
}
"""


def blocks(heading):
    """The shell blocks under a heading of the page."""
    sections = re.split(r"^## ", (ROOT / "docs/recipes.md").read_text(), flags=re.MULTILINE)
    [section] = [each for each in sections if each.startswith(f"{heading}\n")]
    return re.findall(r"^```sh\n(.*?)^```$", section, re.MULTILINE | re.DOTALL)


def run_on(node, binary, *scripts, **variables):
    """Runs scripts in one shell, which must succeed. Its directory lasts as long as the lab does."""
    work = node.directory / "recipes"
    work.mkdir(exist_ok=True)
    variables |= {"WORK": work, "PROGRAMS": binary.parent}
    result = node.run("env", *(f"{name}={value}" for name, value in variables.items()),
                      "bash", "-c", SHELL + "".join(scripts), timeout=2 * SLOW)
    print(result.stdout, result.stderr)  # shown for a failed test
    return result
