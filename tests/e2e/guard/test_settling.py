"""`wait` goes on once the node has been quiet for --settle. Only lower bounds on time are asserted."""

import time

from harness import eventually, pods

NO_TIME_TO_SETTLE = ("wait", "--revision=7", "--settle=1h", "--timeout=0")


def test_node_without_installers_costs_nothing(cluster, guard):
    assert "settling" not in guard.run(*NO_TIME_TO_SETTLE, code=0).stderr


def test_own_and_ignored_pods_are_no_sign_of_activity(cluster, guard):
    ignored, own = (cluster.add_installer(revision, pods.running()) for revision in (6, 7))
    guard.run(*NO_TIME_TO_SETTLE, "--ignore-pod", ignored, env={"POD_NAME": own}, code=0)


def test_recent_pod_holds_wait_for_30s_by_default_but_not_check(cluster, guard):
    recent = cluster.add_installer(6, pods.node_shutdown())
    result = guard.run("wait", "--timeout=0", "-o", "json", code=3)
    assert result.json["result"] == "blocked"
    assert recent in result.last_line and "30s" in result.last_line
    guard.run("check", code=0)


def test_quiet_that_passed_before_we_started_counts(cluster, guard):
    cluster.add_installer(6, pods.succeeded())
    eventually(lambda: guard.run("wait", "--settle=500ms", "--timeout=0").code == 0, interval=0.3)


def test_edit_that_only_managed_fields_show_starts_the_window(cluster, guard):
    name = cluster.add_installer(6, pods.succeeded(seconds_ago=3600))
    guard.run("wait", "--settle=1s", code=0)
    edited = time.monotonic()
    cluster.api.patch(cluster.path("pods", name), {"metadata": {"annotations": {"seen": "yes"}}})
    guard.run("wait", "--settle=1s", code=0)
    assert time.monotonic() - edited >= 1


def test_timestamp_in_the_future_counts_from_when_we_first_saw_it(cluster, guard):
    cluster.add_installer(6, pods.succeeded(seconds_ago=-86400))
    result = guard.run("wait", "--settle=1s", "--timeout=1h", code=0)
    assert result.seconds >= 1


def test_live_pod_that_vanishes_starts_the_window(cluster, guard):
    blocker = cluster.add_installer(6, pods.running(seconds_ago=3600))
    waiter = guard.start("wait", "--settle=1s")
    waiter.wait_for(blocker)
    time.sleep(2)  # so that the pod's own timestamps hold us no longer
    vanished = time.monotonic()
    cluster.delete_pod(blocker)
    result = waiter.wait()
    assert time.monotonic() - vanished >= 1
    assert result.code == 0 and "settling" in result.stderr


def test_watching_goes_on_while_settling(cluster, guard):
    cluster.add_installer(5, pods.succeeded())
    waiter = guard.start("wait", "--revision=7", "--settle=1h", "--timeout=2h")
    waiter.wait_for("^settling")
    waiter.wait_for(f"^waiting.*{cluster.add_installer(6)}")
    cluster.add_installer(8)
    assert waiter.wait().code == 4


def test_min_wait_is_unconditional(cluster, guard):
    assert guard.run("wait", "--min-wait=0.7s", code=0).seconds >= 0.7


def test_deadline_names_the_blocker_and_the_next_step(cluster, guard):
    blocker = cluster.add_installer(6, pods.running())
    result = guard.run("wait", "--timeout-duration=4s", code=3)
    assert result.seconds >= 4
    assert blocker in result.last_line and "kubectl" in result.last_line
