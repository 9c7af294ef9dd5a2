"""Validating kubeadm's four manifests, and the same with ten and a hundred times as much in each."""

import copy

import yaml

from harness.variations import MANIFESTS
from measure import Contender, alternate, target

KUBEADM = sorted(MANIFESTS.glob("kubeadm/*.yaml"))


def _enlarged(path, times):
    """Copies the container and the volumes under new names and ports, so that the Pod stays valid."""
    pod = yaml.safe_load(path.read_text())
    original = pod["spec"]
    pod["spec"] = original | {"containers": [], "volumes": []}
    for number in range(times):
        spec = copy.deepcopy(original)
        [container] = spec["containers"]
        for named in (container, *container["volumeMounts"], *spec["volumes"]):
            named["name"] += f"-{number}"
        container["ports"][0]["containerPort"] += number
        pod["spec"]["containers"] += spec["containers"]
        pod["spec"]["volumes"] += spec["volumes"]
    return yaml.safe_dump(pod)


def _contender(stage, times):
    paths = [stage.directory / f"{times}-{path.name}" for path in KUBEADM]
    for source, path in zip(KUBEADM, paths):
        path.write_text(_enlarged(source, times))
    return Contender(f"lint, {times} times the size", [stage.binary, "lint", "--strict", *paths])


def lint(stage):
    """lint, kubeadm's four manifests"""
    plain = Contender("lint", [stage.binary, "lint", "--strict", *KUBEADM])
    tenfold, hundredfold = _contender(stage, 10), _contender(stage, 100)
    alternate(stage.rounds(31), plain, tenfold, hundredfold)
    target("milliseconds", plain.median * 1000, 50)
    target("times as long at ten times the size", tenfold.median / plain.median, 10)
    # At the smaller sizes, starting the program hides how the work grows.
    target("times as long again at a hundred times", hundredfold.median / tenfold.median, 10)
