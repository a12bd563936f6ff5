"""Makes steps of what the user's code does with a `threading.Lock`, an `RLock` or a `queue.SimpleQueue`.

It depends on who looks a method up. Python's library and the clients get the real one, and `threads.Crew`
sees when a thread is stuck in that.
"""

from __future__ import annotations

import queue
import sys
import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from redlet.races import frames
from redlet.races.actors import Actor, current_actor
from redlet.races.effects import Effect
from redlet.races.locks import LOCK, RLOCK, Site, site_of
from redlet.races.replacing import StandIn
from redlet.races.requests import Acquire, Look, Request, Wait

# Where redis-py holds the lock of a client that has a single connection.
_COMMAND_METHODS = ("execute_command", "_execute_command")
# These look methods up on behalf of whoever has an `ExitStack`.
_GO_BETWEENS = ("contextlib", "inspect")
_CLIENT = Site(0, None)


class _Use:
    """One call of a method, by an actor."""

    def __init__(self, actor: Actor, thing: Any, site: Site) -> None:
        self.actor, self.thing, self._site = actor, thing, site
        self.uses = actor.stage.locks.uses_of(thing)
        self.uses.sites.add(site)
        # A client's lock guards no data, so it matters only if somebody has to wait.
        if site is not _CLIENT:
            self.uses.actors.add(actor.name)
        self._is_known = site.number in actor.stage.locks.known

    @property
    def reading(self) -> Effect:
        return Effect.reading(self.actor.stage.name_of(self.thing))

    def is_step(self, would_wait: bool = False) -> bool:
        """If it is not, the caller leaves the rest to the real method."""
        actor = self.actor
        if actor.worker.is_loop:
            if self._is_known:
                actor.do_or_touch(Request(self.reading))
                self.change()
            return False
        if would_wait and not self._is_known and self._site.package is None:
            # This ends the run, and the next begins knowing it.
            actor.stage.learn_locks(site.number for site in self.uses.sites if site.package is None)
            return True
        return self._is_known

    def change(self) -> int:
        """Returns the index of the present step."""
        self.actor.change(self.actor.stage.name_of(self.thing))
        return len(self.actor.stage.events) - 1

    def wait(self, is_met: Callable[[], bool], timeout: float | None) -> None:
        self.actor.do(Look(self.reading))
        if timeout != 0 and not is_met():
            self.actor.do(Wait(is_met, timeout, self.reading))


def _is_free(lock: Any) -> bool:
    """It may be asked on any thread, even the owner's."""
    if not isinstance(lock, RLOCK):
        return not lock.locked()
    if lock._is_owned() or not lock.acquire(False):  # type: ignore[attr-defined]
        return False
    lock.release()
    return True


def _acquire(use: _Use, real: Any, blocking: bool = True, timeout: float = -1) -> Any:
    lock, is_free = use.thing, partial(_is_free, use.thing)
    is_refused = timeout != -1 and not (blocking and 0 <= timeout <= threading.TIMEOUT_MAX)
    is_again = isinstance(lock, RLOCK) and lock._is_owned()  # type: ignore[attr-defined]
    if is_refused or is_again or not use.is_step(would_wait=blocking and not is_free()):
        return real(blocking, timeout)
    if blocking and timeout == -1:
        if use.actor.is_daemon and not is_free():
            # The run may end while it waits, and so without a step that races with the holder's.
            use.actor.stage.touch(use.reading)
        use.actor.do(Acquire(is_free, use.uses, use.reading))
        is_taken = real()
    else:
        use.wait(is_free, timeout if blocking else 0)
        is_taken = real(False)
    if is_taken:
        use.uses.taken_at = use.change()
    return is_taken


def _enter(use: _Use, real: Any) -> Any:
    return _acquire(use, lambda *_: real())


def _release(use: _Use, real: Any, *error: object) -> None:
    try:
        if use.is_step():
            use.actor.do(Request(use.reading))
            use.uses.released_at = use.change()
    finally:
        real(*error)


def _look(use: _Use, real: Any) -> Any:
    if use.is_step():
        use.actor.do(Look(use.reading))
    return real()


def _put(use: _Use, real: Any, *args: Any, **options: Any) -> None:
    if use.is_step():
        use.actor.do(Request(use.reading))
        use.actor.polling.forget()
        use.change()
    real(*args, **options)


def _get(use: _Use, real: Any, block: bool = True, timeout: float | None = None) -> Any:
    is_refused = block and timeout is not None and not timeout >= 0
    if is_refused or not use.is_step(would_wait=block and use.thing.empty()):
        return real(block, timeout)
    use.wait(lambda: not use.thing.empty(), timeout if block else 0)
    item = real(False)
    use.actor.polling.forget()
    use.change()
    return item


def _get_nowait(use: _Use, real: Any) -> Any:
    return _get(use, lambda *_: real(), block=False)


def _call(stand_in: Any, site: Site, real: Any, thing: Any, /, *args: Any, **options: Any) -> Any:
    # Without the class, some versions of CPython crash.
    method, actor = real.__get__(thing, type(thing)), current_actor()
    if actor is None or actor.worker.is_abandoned:
        return method(*args, **options)
    return stand_in(_Use(actor, thing, site), method, *args, **options)


@cache
class _Method:
    """It is kept for ever, because CPython's cache of methods does not own them."""

    def __init__(self, stand_in: Any, real: Any) -> None:
        self._stand_in, self._real = stand_in, real

    def __get__(self, thing: Any, kind: type) -> Any:
        if (site := _site_of(sys._getframe().f_back)) is None:
            return self._real.__get__(thing, kind)
        return partial(_call, self._stand_in, site, self._real, *([] if thing is None else [thing]))


class _OfCondition:
    """A condition keeps these methods of its lock, and may have been made before the search."""

    def __init__(self, name: str, real: None) -> None:
        self._name = name

    def __get__(self, condition: Any, kind: type | None = None) -> Any:
        if condition is None:
            return self
        lock, site = condition._lock, _site_of(sys._getframe().f_back)
        if site is None or not isinstance(lock, LOCK | RLOCK):
            return vars(condition)[self._name]
        return partial(_call, _OF_LOCKS[self._name], site, getattr(type(lock), self._name), lock)

    def __set__(self, condition: Any, method: Any) -> None:
        vars(condition)[self._name] = method


def _site_of(frame: Any) -> Site | None:
    """None if the frame is to get the real method."""
    while frame and frame.f_globals.get("__name__") in _GO_BETWEENS:
        frame = frame.f_back
    if frame and frames.is_users(frame):
        return site_of(frame.f_code)
    return _CLIENT if frame and frame.f_code.co_name in _COMMAND_METHODS else None


_OF_LOCKS = {
    "acquire": _acquire,
    "__enter__": _enter,
    "release": _release,
    "__exit__": _release,
    "locked": _look,
}
_OF_QUEUES = {
    "put": _put,
    "put_nowait": _put,
    "get": _get,
    "get_nowait": _get_nowait,
    "empty": _look,
    "qsize": _look,
}
STAND_INS = [
    *(
        StandIn(kind, name, partial(_Method, stand_in))
        for kind, methods in ((LOCK, _OF_LOCKS), (RLOCK, _OF_LOCKS), (queue.SimpleQueue, _OF_QUEUES))
        for name, stand_in in methods.items()
    ),
    *(
        StandIn(threading.Condition, name, partial(_OfCondition, name), is_new=True)
        for name in ("acquire", "release")
    ),
]
