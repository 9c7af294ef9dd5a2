"""These tests change keys, certificates and etcd's data. So each gets a lab of its own."""

import pytest

from harness.control_plane import ControlPlane
from harness.selfhosted import SelfHosted


@pytest.fixture
def selfhosted():
    with SelfHosted() as lab:
        yield lab


@pytest.fixture
def plane(selfhosted, guard, tmp_path):
    return ControlPlane(selfhosted, guard, tmp_path)
