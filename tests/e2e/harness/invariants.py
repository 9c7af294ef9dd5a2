"""What must hold in every run of a schedule. Each function returns how it was broken, or None.

Only what is certain counts against the program: times are bounds, and measured delays are allowed for.
"""

import itertools

CLEAR, BLOCKED, NO_API = 0, 3, 5
# With a timeout of 20 s: a dead watch is given up after 7.5 s, and the longest pause is 2 s.
RECOVERY = 10
BURST, PER_SECOND = 15, 10


def _looked_at(run):
    """The earliest moment on which a verdict of clear may rest."""
    lists = [link for link in run.links if link.kind == "list"]
    if not lists:  # a TcpProxy cannot see them
        return run.launched_at
    began_at = lists[-1].began_at
    took = max(link.active_at for link in run.links if link.kind != "watch") - began_at
    return max(began_at, run.stopwatch.started_at + run.stopwatch.seconds - took - 1)


def clear_while_a_blocker_lives(run):
    if run.result.code != CLEAR:
        return None
    looked_at = _looked_at(run)
    if not any(start <= run.stopwatch.ended_at and end >= looked_at for start, end in run.possibly_clear()):
        return "it said clear while a blocker lived"
    return None


def must_end_by(run):
    """Seconds from the start by which it must have said clear; None if its deadline may come first."""
    schedule, last = run.schedule, run.changes[-1]
    calm_at = max(last.done_at, run.stopwatch.started_at + schedule.min_wait,
                  *(link.struck_at for link in run.links if link.struck_at))
    due = calm_at - run.stopwatch.started_at + RECOVERY + schedule.settle + 2 * run.slowest_answer
    return due if not last.blockers and due + run.stopwatch.kept_waiting < schedule.timeout else None


def misses_the_end(run):
    due, code = must_end_by(run), run.result.code
    if code != CLEAR and (code not in (BLOCKED, NO_API) or run.result.seconds < run.schedule.timeout):
        return f"it gave up, with exit {code}"
    if due and (code != CLEAR or run.stopwatch.seconds > due):
        return f"it had not seen the last blocker's end after {due:.1f} s"
    return None


def overrun(run):
    return run.stopwatch.seconds - run.schedule.timeout


def outlives_its_deadline(run):
    return f"it outlived its deadline by {overrun(run):.1f} s" if overrun(run) >= 1 else None


def hammers_the_server(run):
    """Counts requests, but not a list's later pages; through a TcpProxy, connections."""
    times = sorted(link.began_at for link in run.links if link.kind != "page")
    for (first, start), (last, end) in itertools.combinations(enumerate(times), 2):
        if last - first > BURST + PER_SECOND * (end - start):
            return f"it asked {last - first} times in {end - start:.1f} s"
    return None


ALL = [clear_while_a_blocker_lives, misses_the_end, outlives_its_deadline, hammers_the_server]
