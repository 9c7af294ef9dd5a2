import pytest

from harness.control_plane import ControlPlane


@pytest.fixture
def plane(selfhosted, guard, tmp_path):
    """The tests of one file share the lab, and each leaves the cluster working."""
    return ControlPlane(selfhosted, guard, tmp_path)
