"""Nodes whose kubelets the test plays, and the three-node lab. The lab's tests are marked long and root."""

import pytest

from harness import Guard
from harness.ha import ThreeNodes
from harness.members import control_plane
from harness.witness import Witness


@pytest.fixture
def members(cluster, binary, tmp_path):
    with control_plane(cluster, binary, tmp_path) as members:
        yield members


@pytest.fixture(scope="module")
def three_nodes():
    """The tests of one file share it. Each must leave its manifests working."""
    with ThreeNodes() as lab:
        yield lab


@pytest.fixture
def nodes(three_nodes, binary, tmp_path, request):
    """Three working nodes. node.guard runs the program on one."""
    three_nodes.restore()
    for node in three_nodes.nodes:
        node.guard = Guard(binary, tmp_path / node.name).inside(node)
    yield three_nodes.nodes
    for node in three_nodes.nodes:
        runs = "\n\n".join(map(repr, node.guard.finish()))
        request.node.add_report_section("teardown", node.name, runs)  # pytest shows this for a failed test


@pytest.fixture
def witness(three_nodes, nodes):
    """A client that writes to the cluster throughout the test."""
    with Witness(three_nodes) as witness:
        yield witness
