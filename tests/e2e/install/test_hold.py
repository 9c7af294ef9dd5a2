"""A hold stops install and prune, and never rollback."""

import pytest

from harness.revisions import (POD, Revision, install_plain, live_revision, locked, plain_manifest,
                               revisions_on_disk, static_pod, untouched)

REASON = 'replacing the "member" – ask Zoë'


@pytest.fixture
def held(guard):
    for number in (4, 5, 6):
        Revision(number).install_as_go(guard)
    guard.run("hold", f"--pod={POD}", f"--reason={REASON}", code=0)
    return guard


def test_install_is_blocked_at_the_deadline_and_says_why(cluster, held):
    with untouched(held):
        result = Revision(7).publish(cluster).install(held, "--timeout=2s", "-o=json", code=3)
    assert result.json["result"] == "blocked"
    assert REASON in result.last_line and "--release" in result.last_line


def test_install_goes_on_at_the_release(cluster, held):
    revision = Revision(7).publish(cluster)
    with untouched(held):
        installer = held.start(*revision.command(held))
        installer.wait_for("on hold")
    held.run("hold", f"--pod={POD}", "--release", code=0)
    assert installer.wait().code == 0
    revision.assert_live(held)


def test_offline_install_is_blocked_too(held):
    with untouched(held):
        result = install_plain(held, plain_manifest(1), f"--pod={POD}", "--timeout=200ms", code=3)
        install_plain(held, plain_manifest(1), f"--pod={POD}", "--dry-run", code=3)
    assert REASON in result.last_line


def test_prune_is_blocked_until_the_release(held):
    with untouched(held):
        assert REASON in held.run("prune", f"--pod={POD}", "--keep=1", code=3).last_line
    held.run("hold", f"--pod={POD}", "--release", code=0)
    held.run("prune", f"--pod={POD}", "--keep=1", code=0)
    assert revisions_on_disk(held) == [5, 6]


def test_rollback_works_and_leaves_the_hold(held):
    held.run("rollback", f"--pod={POD}", code=0)
    assert live_revision(held) == 5
    held.run("prune", f"--pod={POD}", "--keep=1", code=3)


def test_other_static_pods_are_not_held(cluster, held):
    Revision(1, pod="scheduler-pod", manifest=static_pod("scheduler")).publish(cluster).install(held)


def test_repeating_changes_nothing_but_a_new_reason_counts(held):
    with untouched(held):
        for flags in ([], [f"--reason={REASON}"]):
            assert held.run("hold", f"--pod={POD}", "-o=json", *flags, code=0).json["result"] == "unchanged"
    held.run("hold", f"--pod={POD}", "--reason=another", code=0)
    assert "another" in held.run("prune", f"--pod={POD}", "--keep=1", code=3).last_line


def test_releasing_no_hold_and_dry_runs_change_nothing(held):
    with untouched(held):
        held.run("hold", "--pod=other", "--release", code=0)
        held.run("hold", "--pod=other", "--dry-run", code=0)
        held.run("hold", f"--pod={POD}", "--release", "--dry-run", code=0)


def test_hold_is_written_under_the_lock(held):
    with locked(held.resource_dir), untouched(held):
        held.run("hold", f"--pod={POD}", "--release", "--timeout=200ms", code=3)
        held.run("hold", "--pod=other", "--timeout=200ms", code=3)


def test_mistyped_pod_gets_a_warning_with_the_names_that_exist(held):
    assert POD in held.run("hold", "--pod=etcd", code=0).stderr


@pytest.mark.parametrize("flags", [[], ["--pod=../etcd"], ["--pod=other", "--reason="],
                                   [f"--pod={POD}", "--release", "--reason=r"]], ids=str)
def test_bad_flags(held, flags):
    with untouched(held):
        held.run("hold", *flags, code=2)
