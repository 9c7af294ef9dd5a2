"""Spin checks every interleaving of the models in tests/spin, and finds the fault in each variant."""

import re

import pytest

from harness import ROOT
from harness.shipping import output


def verify(directory, *macros, model="turn"):
    output("spin", *(f"-D{macro}" for macro in macros), "-a", ROOT / f"tests/spin/{model}.pml",
           cwd=directory)
    output("gcc", "-O0", "-DSAFETY", "-o", "pan", "pan.c", cwd=directory)
    return output(directory / "pan", "-m200000", cwd=directory)


def assert_no_error(report):
    assert "errors: 0" in report
    assert not re.search("Search not completed|max search depth too small|out of memory", report)


def test_two_members_are_never_down_at_once_and_a_bad_change_runs_once(tmp_path):
    report = verify(tmp_path)
    assert_no_error(report)
    assert re.search(r"unreached in proctype install\s+\(0 of", report)


@pytest.mark.parametrize("part", ["TURN", "COMPARE_AND_SWAP", "FENCE", "EVIDENCE"])
def test_without_a_part_even_a_good_change_takes_two_members_down(tmp_path, part):
    assert re.search("assertion violated .*is_down", verify(tmp_path, f"WITHOUT_{part}", "GOOD_CHANGE"))


def test_without_the_note_of_a_failure_a_bad_change_tours(tmp_path):
    assert re.search("assertion violated .*bad_pods", verify(tmp_path, "WITHOUT_NOTE_OF_FAILURE"))


def test_every_node_can_make_the_change(tmp_path):
    """A protocol that let nobody commit would be safe too. The macro asserts that this cannot happen."""
    assert re.search(r"assertion violated .*pod\[2\]", verify(tmp_path, "SHOW_THAT_ALL_CAN_FINISH"))


def test_with_the_shared_turn_two_api_servers_are_never_down_at_once(tmp_path):
    assert_no_error(verify(tmp_path, model="shared_turn"))


@pytest.mark.parametrize("part", ["SHARING", "ASKING", "RESERVATION", "WAIT_FOR_API_SERVER",
                                  "PATIENCE_AFTER_OWN_CHANGE", "PATIENCE_WITH_TRIAL"])
def test_without_a_part_of_the_shared_turn_they_are(tmp_path, part):
    assert re.search("assertion violated .*is_down", verify(tmp_path, f"WITHOUT_{part}", model="shared_turn"))


def test_every_run_can_get_the_shared_turn(tmp_path):
    report = verify(tmp_path, "SHOW_THAT_ALL_CAN_FINISH", model="shared_turn")
    assert re.search("assertion violated .*has_committed", report)
