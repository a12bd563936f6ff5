"""Wakes the subscribers that are listening elsewhere when a patch begins, so that they move."""

from __future__ import annotations

import gc
import sys
import weakref
from collections.abc import Iterator
from types import FrameType
from typing import Any

from redlet.client import private
from redlet.client.waiting import among_greenlets
from redlet.patching._connections import is_exempt, place_of
from redlet.patching._routes import Routes, address_of

_all: weakref.WeakSet[Any] = weakref.WeakSet()


def connection_of(subscriber: Any, *_: Any, **__: Any) -> Any:
    """Also notes the subscriber, which is about to listen."""
    _all.add(subscriber)
    return subscriber.connection


def find_all(*classes: type) -> None:
    """Those that began to listen before any hook was in."""
    kinds = list(classes)
    for kind in kinds:
        kinds.extend(kind.__subclasses__())
    _all.update(each for each in gc.get_referrers(*kinds) if type(each) in kinds)


def move_to(routes: Routes) -> None:
    for subscriber in list(_all) if _all else ():
        connection = getattr(subscriber, "connection", None)
        if connection is None or is_exempt(connection.__class__) or not private.socket_of(connection):
            continue
        place = place_of(connection)
        stays = place and place.engine and routes.leads(address_of(connection), place.engine)
        if not stays and _is_listening(subscriber, connection):
            private.allow_one_more_try(connection)
            private.interrupt(connection)


def _is_listening(subscriber: Any, connection: Any) -> bool:
    if private.is_async(connection):
        return private.is_awaited(connection)
    frames = (frame for innermost in sys._current_frames().values() for frame in _stack(innermost))
    reading = (frame.f_locals.get("self") for frame in frames if frame.f_code.co_name == "parse_response")
    return among_greenlets() is not None or any(each is subscriber for each in reading)


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back
