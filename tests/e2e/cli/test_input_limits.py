"""Input past the stated limits is refused, and real input is read, both under a cap on memory."""

import json
import re

import pytest

from harness import DATA, pods

pytestmark = pytest.mark.release_only  # ASan cannot run under the cap

MIB = 1 << 20
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
MERGE_BOMB = BOMB.replace("[x, x]", "{x: y}").replace("[", "{<<: [").replace("]", "]}")
CROWDED = pods.manifest("a", containers=[{"name": f"c{number}"} for number in range(1001)])

# Shell commands that print such input. Most never end.
ENDLESS = {
    "JSON string": """printf '{"a": "'; yes | tr -d '\\n'""",
    "JSON values": """printf '{"a": ['; yes 1,""",
    "JSON nesting": """yes '{"a":'""",
    "YAML scalar": "printf 'a: '; yes | tr -d '\\n'",
    "YAML block scalar": "echo 'a: |'; yes ' text'",
    "YAML values": "echo a:; yes -- '- 1'",
    "YAML nesting": "printf 'a: '; yes [",
    "YAML anchors": "echo a:; seq -f '- &a%.0f b' inf",
    "YAML aliases": f"echo '{BOMB}'",
    "YAML merges": f"echo '{MERGE_BOMB}'",
}


@pytest.fixture
def fed_by(guard):
    """A runner with 128 MiB for data, which reads what a shell command prints."""
    return lambda script: guard.under("sh", "-c", f'({script}) | prlimit --data={128 * MIB} "$@"', "sh")


@pytest.mark.parametrize("name", ENDLESS)
@pytest.mark.parametrize("flag", ["--from-file=-", "--kubeconfig=/dev/stdin"])
def test_past_a_limit(fed_by, flag, name):
    assert re.search(r"limit of \d+", fed_by(ENDLESS[name]).run("check", "--node=a", flag, code=2).last_line)


def test_too_many_containers(guard):
    result = guard.run("check", "--node=a", "-f", "-", input=json.dumps(CROWDED), code=2)
    assert "limit of 1000" in result.last_line


def test_too_many_pods(fed_by):
    pod = json.dumps({"kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"name": "a"}]}})
    assert "limit of 500000" in fed_by(f"yes '{pod}'").run("check", "--node=a", "-f", "-", code=2).last_line


def test_alias_to_itself(guard):
    assert "line 1" in guard.run("check", "--node=a", "-f", "-", input="a: &a [*a]", code=2).last_line


def test_file_larger_than_1_gib(guard, tmp_path):
    with open(tmp_path / "sparse", "w") as file:
        file.truncate(1024 * MIB + 1)
    assert "limit of 1" in guard.run("check", "--node=a", "-f", tmp_path / "sparse", code=2).last_line


def test_endless_token_file(cluster, fed_by):
    kubeconfig = cluster.write_kubeconfig({"tokenFile": "/dev/stdin"})
    assert "limit of 1 MiB" in fed_by("yes").run("check", "--kubeconfig", kubeconfig, code=2).last_line


def test_dump_of_200_mb_is_real_use(fed_by):
    sample = DATA / "pods/running.json"
    count = 200_000_000 // sample.stat().st_size
    blocker = pods.manifest("installer-6-a", labels={"app": "installer"}, nodeName="a")
    script = f"""echo '{{"kind": "List", "items": ['; yes "$(cat {sample})," | head -n {count}
                 echo '{json.dumps(blocker)}]}}'"""
    assert "installer-6-a" in fed_by(script).run("check", "--node=a", "-f", "-", code=3).last_line
