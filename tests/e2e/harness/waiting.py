"""Waiting on conditions rather than on the clock."""

import inspect
import time

PATIENCE = 60  # seconds; generous, so that tests hold on a loaded machine


def eventually(condition, timeout=PATIENCE, interval=0.1):
    """Returns condition()'s first true value. A failed assert inside it counts as 'not yet'."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while True:
        try:
            value = condition()
            if value:
                return value
            last = repr(value)
        except AssertionError as error:
            last = str(error)
        if time.monotonic() > deadline:
            raise AssertionError(f"not true within {timeout}s: {_describe(condition)}\nlast result: {last}")
        time.sleep(interval)


def consistently(condition, duration=1.0, interval=0.1):
    """Fails if condition() is false at any look during the next seconds."""
    __tracebackhide__ = True
    deadline = time.monotonic() + duration
    while condition():
        if time.monotonic() > deadline:
            return
        time.sleep(interval)
    raise AssertionError(f"did not stay true for {duration}s: {_describe(condition)}")


def _describe(condition):
    return inspect.getsource(condition).strip() if inspect.isfunction(condition) else repr(condition)
