"""`edit` works like visudo, and never loses an edit."""

import re
import signal
from pathlib import Path

import pytest

from harness import eventually
from harness.revisions import plain_manifest, untouched
from harness.terminal import Terminal

# With neither a server nor a runtime a change goes live, and cannot be confirmed.
EDIT = ["edit", "etcd", "--offline", "--settle=0"]
GOOD = "sed -i 's/etcd 1/etcd 2/'"
TYPO = "sed -i 's/etcd 1/etcd 2/; s/image:/imag:/'"


@pytest.fixture(autouse=True)
def live(guard):
    path = guard.manifest_dir / "etcd.yaml"
    path.write_text(plain_manifest(1))
    return path


def drafts(guard):
    return list(guard.home.glob("installer-guard.*"))


def kept(result):
    return Path(re.search(r"your edit is kept in (\S+);", result.stderr)[1])


def test_edit_goes_live_and_leaves_nothing_behind(guard, live):
    editor = "f() { echo chatter; cp $1 $1~; " + GOOD + " $1; }; f"
    result = guard.run(*EDIT, "-o=json", env={"VISUAL": editor, "EDITOR": "false"}, code=7)
    assert "etcd 2" in live.read_text() and result.json["changed"] and not drafts(guard)
    assert guard.run("history", "etcd", "-o=json").json["revisions"][-1]["cause"] == "edit"


def test_no_edit_is_no_change(guard):
    with untouched(guard):
        result = guard.run(*EDIT, "-o=json", env={"EDITOR": "true"}, code=0)
    assert (result.json["result"], result.json["changed"]) == ("unchanged", False) and not drafts(guard)


def test_refused_edit_is_kept_where_only_we_can_read_it(guard, live):
    with untouched(guard):
        draft = kept(guard.run(*EDIT, env={"EDITOR": TYPO}, code=2))
    assert "imag:" in draft.read_text() and draft.parent.stat().st_mode & 0o777 == 0o700

    draft.write_text(draft.read_text().replace("imag:", "image:"))
    guard.run("apply", draft, "--offline", "--settle=0", code=7)
    assert "etcd 2" in live.read_text()


@pytest.mark.parametrize("answer, code", [("what\n\n", 7), ("n\n", 2), ("\x04", 2)], ids=["yes", "no", "EOF"])
def test_terminal_is_offered_the_editor_again(guard, live, answer, code):
    editor = "f() { if grep -q imag: $1; then sed -i s/imag:/image:/ $1; else " + TYPO + " $1; fi; }; f"
    with Terminal() as terminal:
        editing = guard.start(*EDIT, env={"EDITOR": editor}, stdin=terminal.fd)
        editing.wait_for("Edit it again")
        terminal.type(answer)
        result = editing.wait()
    assert result.code == code and "imag" in result.stderr
    assert ("etcd 2" in live.read_text(), bool(drafts(guard))) == (code == 7, code == 2)


def test_change_by_someone_else_meanwhile_is_not_undone(guard, live):
    editor = f"echo '# theirs' >>{live}; {GOOD}"
    result = guard.run(*EDIT, env={"EDITOR": editor}, code=4)
    assert live.read_text() == plain_manifest(1) + "# theirs\n" and "etcd 2" in kept(result).read_text()


def test_nor_is_one_made_while_it_waits(guard, live):
    guard.run("hold", "etcd", code=0)
    editing = guard.start(*EDIT, env={"EDITOR": GOOD})
    editing.wait_for("^waiting")
    live.write_text(plain_manifest("theirs"))
    guard.run("hold", "etcd", "--release", code=0)
    assert editing.wait().code == 4 and live.read_text() == plain_manifest("theirs")


def test_failed_editor_changes_nothing(guard):
    with untouched(guard):
        assert "no-such-editor" in guard.run(*EDIT, env={"EDITOR": "no-such-editor"}, code=1).last_line
        assert not drafts(guard)
        result = guard.run(*EDIT, env={"EDITOR": "f() { " + GOOD + " $1; exit 3; }; f"}, code=1)
    assert "etcd 2" in kept(result).read_text()


def test_dropped_connection_keeps_what_was_saved(guard):
    with untouched(guard):
        editing = guard.start(*EDIT, env={"EDITOR": "f() { " + GOOD + " $1; exec sleep 600; }; f"})
        eventually(lambda: any("etcd 2" in (each / "etcd.yaml").read_text() for each in drafts(guard)
                               if (each / "etcd.yaml").exists()))
        editing.signal(signal.SIGHUP)
        assert "etcd 2" in kept(editing.wait()).read_text()


def test_manifest_that_is_no_yaml_can_be_mended(guard, live):
    live.write_text(plain_manifest(1) + "broken: [\n")
    guard.run(*EDIT, env={"EDITOR": "sed -i /broken/d"}, code=7)
    assert live.read_text() == plain_manifest(1)


def test_draft_that_the_editor_has_deleted_is_not_said_to_be_kept(guard, live):
    result = guard.run(*EDIT, env={"VISUAL": "rm"}, code=2)
    assert "is kept" not in result.stderr and not drafts(guard)
