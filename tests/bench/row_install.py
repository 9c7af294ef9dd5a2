"""Installing a revision of kube-apiserver's size: 32 objects, 11 absent optional ones and 55 files."""

import os
import random
import shutil

from harness.revisions import Revision
from measure import Contender, alternate, target

# For each list: its objects, the keys in each, and its absent optional objects. The manifest is one more.
SHAPE = {
    "configmaps": (12, 1, 3),
    "secrets": (6, 2, 2),
    "cert_configmaps": (2, 3, 1),
    "cert_secrets": (11, 2, 5),
}
FILE_BYTES = 3000


def _objects(present, keys, absent):
    def content():
        return {f"key-{number}": random.randbytes(FILE_BYTES // 2).hex() for number in range(keys)}

    return ({f"object-{number}": content() for number in range(present)}
            | {f"absent-{number}": None for number in range(absent)})


def _revision():
    lists = {name: _objects(*shape) for name, shape in SHAPE.items()}
    return Revision(7, optional={name for each in lists.values() for name in each if not each[name]}, **lists)


def _paths(revision, cluster):
    return [cluster.path(kind.removeprefix("cert_"), name if "cert" in kind else f"{name}-{revision.number}")
            for kind in SHAPE for name in getattr(revision, kind)]


def _start_afresh(directory, *children):
    shutil.rmtree(directory, ignore_errors=True)
    for child in children:
        (directory / child).mkdir(parents=True)
    os.sync()


def install(stage):
    """install, quiet node, a revision of kube-apiserver's size"""
    node, model, copy = (stage.directory / name for name in ("node", "model", "copy"))
    revision = _revision().publish(stage.cluster)
    paths = _paths(revision, stage.cluster)

    ours = Contender("install", stage.guard(
        "install", f"--node={stage.cluster.node}", *revision.arguments(node / "resources/certs"),
        f"--resource-dir={node}/resources", f"--pod-manifest-dir={node}/manifests"),
        before=lambda: _start_afresh(node, "resources", "manifests"))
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
