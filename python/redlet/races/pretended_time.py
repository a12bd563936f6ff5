"""Gives the code of a run the run's time, and sleeps that take none. Other threads get the real thing."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from redlet.races.tasks import current_run, current_task

_patching = threading.Lock()
_searches = 0
_replaced: list[tuple[dict[str, Any], str, Any]] = []


def _sleep_in_place_of(real: Callable[[float], None]) -> Callable[[float], None]:
    def sleep(seconds: float) -> None:
        task, run = current_task(), current_run.get()
        if run is None or not seconds > 0:
            real(seconds)
        elif task is None:
            run.engine.clock.advance(seconds)
        elif pause := task.pause_for(seconds):
            task.do(pause)

    return sleep


def _clock_in_place_of(real: Callable[[], Any], in_nanoseconds: bool) -> Callable[[], Any]:
    def clock() -> Any:
        run = current_run.get()
        if run is None:
            return real()
        microseconds = run.read_time()
        return microseconds * 1000 if in_nanoseconds else microseconds / 1e6

    return clock


def _replace() -> None:
    sleep = time.sleep
    # `from time import sleep` has made copies.
    for module in list(sys.modules.values()):
        if type(module) is ModuleType and vars(module).get("sleep") is sleep:
            _replaced.append((vars(module), "sleep", sleep))
            vars(module)["sleep"] = _sleep_in_place_of(sleep)
    for name in "time", "time_ns", "monotonic", "monotonic_ns":
        _replaced.append((vars(time), name, getattr(time, name)))
        setattr(time, name, _clock_in_place_of(getattr(time, name), name.endswith("_ns")))


@contextmanager
def pretended_time() -> Iterator[None]:
    global _searches
    with _patching:
        _searches += 1
        if _searches == 1:
            _replace()
    try:
        yield
    finally:
        with _patching:
            _searches -= 1
            while not _searches and _replaced:
                namespace, name, real = _replaced.pop()
                namespace[name] = real
