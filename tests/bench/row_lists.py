"""Reading pods, from the server and from a file."""

import json
import os

import yaml

from etcd import SERIAL
from harness import Cluster, eventually, labs
from harness.namespaces import in_network_of
from measure import Contender, alternate, target


def small_list(stage):
    """check, 10 installer pods"""
    stage.grow_to(10)
    ours, curl, kubectl = stage.check(), stage.list_with_curl(), stage.list_with_kubectl()
    alternate(stage.rounds(51), ours, curl, kubectl)
    target("times curl", ours.median / curl.median, 1.2)


def large_list(stage):
    """check, 2,000 pods of 5 KB on this node"""
    stage.grow_to(stage.scaled(2000, least=2))
    ours, curl, kubectl = stage.check(), stage.list_with_curl(), stage.list_with_kubectl()
    alternate(stage.rounds(7), ours, curl, kubectl)
    target("times kubectl", ours.median / kubectl.median, 0.25)
    target("MiB", ours.peak_mib, 20)


def with_runtime(stage):
    """check, asking containerd too, on a node where ten installers have really run"""
    if os.geteuid() != 0:
        print("  left out: the node lab needs root")
        return
    node = stage.cleanup.enter_context(labs.Node())
    runtime = f"--runtime-endpoint={node.runtime_endpoint}"
    real = stage.another()
    real.cluster = Cluster(node, real.directory, node.name)
    for revision in range(1, 11):
        name = real.cluster.add_installer(revision, script="true")
        eventually(lambda: real.cluster.pod(name)["status"]["phase"] == "Succeeded", 60)
    ours, curl = real.check(runtime), real.list_with_curl()
    in_network_of(node.pid, lambda: alternate(stage.rounds(51), ours, curl))
    target("times curl", ours.median / curl.median, 1.2)

    # These pods are on another server, as the kubelet would try to run them.
    stage.grow_to(stage.scaled(2000, least=2))
    ours = stage.check(runtime)
    ours.name += " of 2,000"
    alternate(stage.rounds(7), ours)
    target("MiB", ours.peak_mib, 20)


def huge_list(stage):
    """check and health --all-nodes, 20,000 pods"""
    quarter = stage.scaled(5000, least=2)
    sizes, curls = [], []
    # A server for each size, so that the sizes can alternate: the machine's speed drifts.
    for own, count in ((stage.another(), quarter), (stage, 4 * quarter)):
        own.grow_to(count)
        sizes.append([own.check(), Contender("health", own.guard("health", "--all-nodes"))])
        curls.append(own.list_with_curl())
        for contender in (*sizes[-1], curls[-1]):
            contender.name += f" of {count:,}"
    alternate(stage.rounds(11), *sizes[0], curls[0], *sizes[1], curls[1])
    for small, large in zip(*sizes):
        target(f"{large.name}, growth of the time for each pod", large.median / 4 / small.median, 1.25)
        target(f"{large.name}, MiB", large.peak_mib, 32)
    print(f"  curl's growth of the time for each pod: {curls[1].median / 4 / curls[0].median:.2f}")


def _write_dump(path, size, head, item, separator, tail):
    with path.open("w") as dump:
        dump.write(head + item)
        for number in range(size // len(item)):
            dump.write(separator + item.replace(SERIAL, str(number)))
        dump.write(tail)


def dump(stage):
    """check -f, a dump of 200 MB"""
    size, pod = stage.scaled(200_000_000), stage.installer
    as_json, as_yaml = stage.directory / "pods.json", stage.directory / "pods.yaml"
    _write_dump(as_json, size, '{"items": [\n', json.dumps(pod, indent=4), ",\n", '], "kind": "List"}\n')
    _write_dump(as_yaml, size, "items:\n", yaml.safe_dump([pod]), "", "kind: List\n")
    check = [stage.binary, "check", f"--node={stage.cluster.node}", "-f"]
    contenders = [Contender(f"check -f {path.name}", [*check, path]) for path in (as_json, as_yaml)]
    alternate(3, *contenders)
    for contender in contenders:
        print(f"  {contender.name}: {size / 1e6 / contender.median:.0f} MB/s")
