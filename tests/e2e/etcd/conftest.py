import pytest

from harness.etcd import Etcd
from harness.process import run


@pytest.fixture
def etcd(tmp_path):
    with Etcd(tmp_path) as cluster:
        yield cluster


@pytest.fixture
def driver(binary):
    """Runs driver.c on a member's node. A proxy that refuses all connections shows that none is used."""
    def drive(verb, member, *arguments, code=0):
        result = run([binary.parent / "tests/e2e/etcd/driver", verb, member.manifests, *arguments],
                     env={"https_proxy": "http://127.0.0.1:0", "http_proxy": "http://127.0.0.1:0"})
        if result.code != code:
            pytest.fail(repr(result))
        return result
    return drive
