"""The installed man page and completions, in man, bash and zsh, against what --help lists."""

import re

import pytest

from harness.process import run
from harness.shipping import make, output

pytestmark = pytest.mark.release_only

# Types a line and a tab into an interactive shell, which is left to print the line that results.
TYPE_INTO = r"""
zmodload zsh/zpty
zpty shell $1
zpty -w shell $2
zpty -w shell 'echo SET""UP'
zpty -r shell reply '*SETUP*'
for line in "${@[3,-1]}"; do
    zpty -w shell "$line"$'\t\C-a'"echo RE''SULT "$'\C-e'" THE_E''ND"
    zpty -r shell reply '*RESULT*THE_END*'
    print -r -- "$reply"
done
"""
SHELLS = {
    "bash": ("bash --norc", ". /usr/share/bash-completion/bash_completion; "
             "bind 'set show-all-if-ambiguous on'; bind 'set page-completions off'; "
             "bind 'set completion-query-items 0'"),
    "zsh": ("zsh -f", "fpath=($XDG_DATA_HOME/zsh/site-functions $fpath); autoload compinit; compinit -uD; "
            "bindkey -e; LISTMAX=1000; unsetopt list_ambiguous"),
}


@pytest.fixture
def prefix(binary, tmp_path):
    make("install", binary=binary, PREFIX=tmp_path / "prefix")
    return tmp_path / "prefix"


@pytest.fixture
def flags(guard):
    """The long flags of each command that does a job."""
    listing = guard.run("--help", code=0).stdout.partition("Exit codes:")[0]
    commands = set(re.findall(r"^  (\w+)", listing, re.MULTILINE)) - {"help", "completion", "manual"}
    found = {command: defined_flags(guard.run(command, "--help", code=0).stdout) for command in commands}
    assert {"--revision", "--timeout"} <= found["install"]
    return found


def defined_flags(text):
    """Those that start a line, with their aliases."""
    terms = re.findall(r"^ {2,7}((?:-\w, )?--[a-z-]+(?:, --[a-z-]+)?)", text, re.MULTILINE)
    return set(re.findall(r"--[a-z-]+", " ".join(terms)))


def press_tab(shell, prefix, *lines):
    """What the screen shows for each line."""
    env = {"XDG_DATA_HOME": f"{prefix}/share", "HOME": str(prefix), "TERM": "dumb", "COLUMNS": "500"}
    screen = output("zsh", "-fc", TYPE_INTO, "zsh", *SHELLS[shell], *lines, env=env, cwd=prefix)
    return screen.split("THE_END")[:-1]


def test_man_shows_each_flag_under_its_command(prefix, flags):
    result = run(["man", "--warnings=w", "8", "installer-guard"],
                 env={"PATH": "/usr/bin:/bin", "MANPATH": f"{prefix}/share/man", "MANWIDTH": "2000",
                      "LC_ALL": "C.UTF-8"})
    assert (result.code, result.stderr) == (0, "")
    sections = {section.split()[0]: section
                for section in re.split(r"^(?: {3})?(?=\S)", result.stdout, flags=re.MULTILINE) if section}
    for command, expected in flags.items():
        assert defined_flags(sections[command] + sections["COMMON"]) == expected, command


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_offers_each_flag_of_a_command_and_no_other(prefix, flags, shell):
    screens = press_tab(shell, prefix, *(f"installer-guard {command} --" for command in flags))
    for (command, expected), screen in zip(flags.items(), screens, strict=True):
        without_help = re.sub(r" -- \S.*", "", screen)
        assert set(re.findall(r"--[a-z][a-z-]*", without_help)) == expected, command


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_choices_and_paths(prefix, shell):
    (prefix / "pods.json").touch()
    (prefix / "pods.d").mkdir()
    (prefix / "live").mkdir()
    (prefix / "live/etcd.yaml").touch()
    cases = {"rollb": "rollback", "installer --allow-d": "installer --allow-downgrade",
             "install --rollback deg": "install --rollback degraded",
             "install --rollback=unc": "install --rollback=unconfirmed",
             "check -o j": "check -o json", "check -f pods.j": "check -f pods.json",
             "check --from-file=pods.j": "check --from-file=pods.json",
             "prune --resource-dir pod": "prune --resource-dir pods.d", "completion z": "completion zsh",
             "help hea": "help health", "lint pods.j": "lint pods.json",
             "status live/e": "status live/etcd.yaml",
             "hold --pod-manifest-dir live e": "hold --pod-manifest-dir live etcd",
             "status --pod-manifest-dir=live --pod e": "status --pod-manifest-dir=live --pod etcd",
             "status -o pr": "status -o prometheus"}
    screens = press_tab(shell, prefix, *(f"installer-guard {typed}" for typed in cases))
    assert [screen.rpartition("RESULT installer-guard ")[2].rstrip(" /") for screen in screens] == [
        *cases.values()]
