"""Installing a revision of kube-apiserver's size: 32 objects, 11 absent optional ones and 55 files."""

import json
import os
import random
import shutil

from harness import pods
from measure import Contender, alternate, target

POD, REVISION = "kube-apiserver-pod", 7
# For each flag: its objects, the keys in each, and its absent optional objects.
SHAPE = {
    "configmaps": (12, 1, 3),
    "secrets": (5, 2, 2),
    "cert-configmaps": (4, 1, 1),
    "cert-secrets": (10, 2, 5),
}
POD_KEYS = 6
FILE_BYTES = 3000


def _content(keys):
    return {f"key-{number}": random.randbytes(FILE_BYTES // 2).hex() for number in range(keys)}


def _publish(cluster):
    """Returns the flags that name the objects, and each one's path in the API."""
    manifest = pods.manifest("kube-apiserver", labels={"revision": "REVISION"})
    cluster.add_configmap(f"{POD}-{REVISION}", {"pod.yaml": json.dumps(manifest), **_content(POD_KEYS)})
    flags, paths = [f"--configmaps={POD}"], [cluster.path("configmaps", f"{POD}-{REVISION}")]
    for flag, (present, keys, absent) in SHAPE.items():
        resource = flag.removeprefix("cert-")
        add = cluster.add_secret if resource == "secrets" else cluster.add_configmap
        for number in range(present + absent):
            name = f"{flag}-{number}"
            stored_name = f"{name}-{REVISION}" if flag == resource else name
            if number < present:
                add(stored_name, _content(keys))
            flags.append(f"--{'' if number < present else 'optional-'}{flag}={name}")
            paths.append(cluster.path(resource, stored_name))
    return flags, paths


def _start_afresh(directory, *children):
    shutil.rmtree(directory, ignore_errors=True)
    for child in children:
        (directory / child).mkdir(parents=True)
    os.sync()


def install(stage):
    """install, quiet node, a revision of kube-apiserver's size"""
    node, model, copy = (stage.directory / name for name in ("node", "model", "copy"))
    flags, paths = _publish(stage.cluster)

    ours = Contender("install", stage.guard(
        "install", f"--node={stage.cluster.node}", f"--revision={REVISION}", f"--pod={POD}", *flags,
        f"--resource-dir={node}/resources", f"--pod-manifest-dir={node}/manifests",
        f"--cert-dir={node}/resources/certs"), before=lambda: _start_afresh(node, "resources", "manifests"))
    ours.warm_up()
    shutil.copytree(node, model, ignore=shutil.ignore_patterns(".*", "staging"))
    copies = [copy / path.relative_to(model) for path in model.rglob("*")]
    print(f"  {len(paths)} objects asked for, {sum(path.is_file() for path in model.rglob('*'))} files")

    curl = Contender("curl --parallel", [*stage.curl(*paths), "--parallel"])
    script = 'cp -r "$1" "$2"; shift; exec sync "$@"'
    disk = Contender("cp and sync", ["sh", "-ec", script, "sh", model, copy, *copies],
                     before=lambda: _start_afresh(copy))
    alternate(stage.rounds(31), ours, curl, disk)
    target("times curl plus cp and sync", ours.median / (curl.median + disk.median), 1.5)
