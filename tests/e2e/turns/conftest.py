"""The three-node lab. Its tests are marked long and root."""

import pytest

from harness import Guard
from harness.ha import ThreeNodes
from harness.witness import Witness


@pytest.fixture(scope="module")
def three_nodes():
    """The tests of one file share it. Each must leave its manifests working."""
    with ThreeNodes() as lab:
        yield lab


@pytest.fixture
def nodes(three_nodes, binary, tmp_path):
    """Three working nodes. node.guard runs the program on one."""
    three_nodes.restore()
    for node in three_nodes.nodes:
        node.guard = Guard(binary, tmp_path / node.name).inside(node)
    yield three_nodes.nodes
    for node in three_nodes.nodes:
        print(f"== {node.name}", *node.guard.finish()[-5:], sep="\n\n")  # pytest shows this for a failed test


@pytest.fixture
def witness(three_nodes, nodes):
    """A client that writes to the cluster throughout the test."""
    with Witness(three_nodes) as witness:
        yield witness
