"""Runs that cannot go on: what their actors wait for, and how to say so."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from redlet.races import threads
from redlet.races.actors import Actor, Join
from redlet.races.frames import Place
from redlet.races.requests import Acquire, Request, Timer, Wait
from redlet.races.steps import Failure
from redlet.races.threads import Worker

OUTSIDE_THREAD = "A thread that no task started took part, and was not scheduled."
_ON_LOCK = "waits for ever on a Python lock"
_LOOK_INTERVAL = 0.005
# Where a coroutine waits for whichever of several comes first.
_CONTESTED_MODULES, _CONTESTED_FUNCTIONS = ("asyncio.locks", "asyncio.queues"), ("_wait", "_wait_for_one")


def waits_on_python(actor: Actor) -> bool:
    """For an actor with no request: whether it waits for anything but the end of those that it started."""
    if actor.coroutine is None:
        return not actor.worker.is_loop
    awaited: Any = actor.coroutine.get_coro()
    while frame := getattr(awaited, "cr_frame", None):
        module = frame.f_globals.get("__name__")
        if module in _CONTESTED_MODULES or (
            module == "asyncio.tasks" and frame.f_code.co_name in _CONTESTED_FUNCTIONS
        ):
            return True
        awaited = awaited.cr_await
    return all(child.is_over or child.is_timer for child in actor.children)


def is_freed_from_outside(requests: Sequence[Request]) -> bool:
    """Gives the threads that no task started some real time in which to end a wait."""
    waits = [each for each in requests if isinstance(each, Wait) and not isinstance(each, Join | Timer)]
    waits = [wait for wait in waits if wait.deadline is None]
    for _ in range(round(threads.LOCK_PATIENCE / _LOOK_INTERVAL) if waits else 0):
        if any(wait.is_met() for wait in waits):
            return True
        threading.Event().wait(_LOOK_INTERVAL)
    return False


def blocked(actors: Sequence[Actor], names: Sequence[str]) -> Failure:
    on_locks = {
        f"{names[actor.task]} {_ON_LOCK}" + (f" at {request.place}" if request.place else "")
        for actor in actors
        for request in actor.requests
        if isinstance(request, Acquire)
    }
    if on_locks:
        return Failure("hanging", "; ".join(sorted(on_locks)))
    tasks = _tasks(actors, names)
    reason = f"{_listed(tasks)} {'is' if len(tasks) == 1 else 'are'} blocked for ever"
    on_redis = _tasks((actor for actor in actors if any(each.connection for each in actor.requests)), names)
    if foreign := [task for task in tasks if task not in on_redis]:
        reason += "," + f" {_listed(foreign)}" * bool(on_redis) + " on something other than Redis"
    return Failure("hanging" if foreign else "blocked", reason)


def endless(actors: Sequence[Actor], names: Sequence[str], steps: int) -> Failure:
    return Failure("endless", f"{_listed(_tasks(actors, names))} had not ended after max_steps={steps} steps")


def hanging(places: Mapping[Worker, Place | None], actors: Sequence[Actor], names: Sequence[str]) -> Failure:
    parts = []
    for worker, place in places.items():
        who = " or ".join(_tasks((actor for actor in actors if actor.worker is worker), names)) or "a thread"
        doing = _ON_LOCK if worker.lock_wait() else f"has run for {threads.PATIENCE:g} s without a command"
        parts.append(f"{who} {doing}" + (f" at {place}" if place else ""))
    return Failure("hanging", "; ".join(sorted(parts)))


def _tasks(actors: Iterable[Actor], names: Sequence[str]) -> list[str]:
    return [names[task] for task in sorted({actor.task for actor in actors})]


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
