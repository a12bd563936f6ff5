"""How a caller waits for a link: on one descriptor, in the way that the program's sockets do."""

from __future__ import annotations

import select
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

from redlet import _host_time
from redlet._native import Link, monotonic

#: Returns when a descriptor is readable, or after so many seconds.
Wait = Callable[[int, float | None], None]

_PRETENDED_TIME_PERIOD = 0.1
_LONGEST_POLL = 86400


class _TimeIsUp(Exception):
    pass


def _in_thread(number: int, seconds: float | None) -> None:
    if not hasattr(select, "poll"):
        select.select([number], [], [], seconds)
        return
    poller = select.poll()
    poller.register(number, select.POLLIN)
    poller.poll(None if seconds is None else min(seconds, _LONGEST_POLL) * 1000)


def _in_gevent(number: int, seconds: float | None) -> None:
    with suppress(_TimeIsUp):
        sys.modules["gevent.socket"].wait_read(number, seconds, _TimeIsUp())


def _in_eventlet(number: int, seconds: float | None) -> None:
    with suppress(_TimeIsUp):
        sys.modules["eventlet.hubs"].trampoline(number, read=True, timeout=seconds, timeout_exc=_TimeIsUp)


def among_greenlets() -> Wait | None:
    """How a socket made now would wait, if that is by letting other greenlets run."""
    library = getattr(socket.socket, "__module__", "")
    return (
        _in_gevent
        if library.startswith("gevent")
        else _in_eventlet
        if library.startswith("eventlet")
        else None
    )


def turns_for_reply(was_slow: bool) -> int:
    """Of an event loop: one to arrive and one to be read, and before those enough for a timeout to strike."""
    return 10 if was_slow else 2


def poll(link: Link) -> float | None:
    """Looks for news. Returns the seconds within which to look again, or None if the descriptor will tell."""
    pause = link.poll()
    # Nothing tells when a pretended time is moved.
    return (
        min(pause, _PRETENDED_TIME_PERIOD) if pause is not None and _host_time.may_be_pretended() else pause
    )


def wait_for_news(link: Link, timeout: float | None, wait: Wait | None = None) -> bool:
    """Returns whether there is any."""
    if not link.has_news():
        link.poll()
    start = monotonic()
    while not link.has_news() and timeout != 0 and (descriptor := link.descriptor()):
        descriptor.clear()
        pause = poll(link)
        left = None if timeout is None else start + timeout - monotonic()
        if link.has_news() or link.times_out(timeout) or (left is not None and left <= 0):
            break
        seconds = pause if left is None else left if pause is None else min(left, pause)
        (wait or _in_thread)(descriptor.fileno(), seconds)
    return link.has_news()
