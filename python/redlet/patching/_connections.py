"""Moves a connection to where the patch in force leads, and keeps from real servers what began under one.

Each connection remembers the patch under which it was last used. Before it connects or sends, a hook
moves it if that is no longer the one in force, so none has to be found when a patch begins.
"""

from __future__ import annotations

import functools
import threading
import weakref
from dataclasses import dataclass, field
from typing import Any

from redlet import _native
from redlet.client import private, transport
from redlet.client.connection import ToEngine, parser_for_links
from redlet.client.fast_path import FAST_PATH
from redlet.client.review import CONDITION
from redlet.engine import Engine
from redlet.patching._elsewhere import Elsewhere, Exempt
from redlet.patching._newcomers import Newcomers
from redlet.patching._routes import PatchEnded, Routes, address_of, in_force, is_reachable

# The hooks of an earlier import of redlet may still be in, and must leave this one's connections alone.
_PLACE = f"_redlet_place_{id(in_force)}"
_CREDENTIALS = ("username", "password", "credential_provider")

threads = Newcomers(threading.enumerate)
_thread = threading.local()
_linked: weakref.WeakSet[Any] = weakref.WeakSet()


@dataclass
class Place:
    """Where a connection stands."""

    routes: Routes | None = None
    engine: Engine | None = None
    #: Its own, while it has a socket that has logged in with others.
    credentials: dict[str, Any] = field(default_factory=dict)
    #: It was subscribed to a real server when a patch moved it, and so may go back.
    is_visitor: bool = False
    #: What it was in the middle of when the last patch ended. That lasts until its pool has it again.
    stranded: str | None = None


@functools.cache
def is_exempt(connection_class: type) -> bool:
    """redlet's own connections and fakeredis's reach no server."""
    is_fake = any(base.__module__.startswith("fakeredis") for base in connection_class.__mro__)
    return is_fake or issubclass(connection_class, (ToEngine, Exempt))


def place_of(connection: Any) -> Place | None:
    return getattr(connection, _PLACE, None)


def follow_patch(connection: Any, is_unfinished: bool) -> bool:
    """Returns whether it must disconnect. `is_unfinished` is whether its caller began under a patch."""
    routes, place = in_force["routes"], place_of(connection)
    if is_exempt(connection.__class__):
        return False
    if routes is not None:
        _thread.has_used_patch = True
    elif place and place.stranded:
        raise PatchEnded(place.stranded)
    elif is_unfinished and not (place and place.is_visitor):
        raise PatchEnded("this command")
    elif _has_thread_used_patch() and threading.current_thread() in threads:
        raise PatchEnded("this thread")
    return (place.routes if place else None) is not routes and _move(connection, routes)


def _has_thread_used_patch() -> bool:
    return getattr(_thread, "has_used_patch", False) or FAST_PATH.has_served_stock_client()


def _move(connection: Any, routes: Routes | None) -> bool:
    attributes = vars(connection)
    place: Place = attributes.setdefault(_PLACE, Place())
    place.is_visitor |= place.routes is None and private.is_subscriber(connection)
    place.routes, place.stranded, attributes[CONDITION] = routes, None, (in_force, "routes", routes)
    if routes is not None and place.engine is not None and routes.leads(address_of(connection), place.engine):
        return False
    place.engine = None
    _give_back_credentials(connection, place)
    connect = _connect_async if private.is_async(connection) else _connect
    private.set_connect(connection, functools.partial(connect, weakref.ref(connection)) if routes else None)
    return private.socket_of(connection) is not None


def _give_back_credentials(connection: Any, place: Place) -> None:
    while place.credentials:
        setattr(connection, *place.credentials.popitem())


def _connect(reference: weakref.ref[Any]) -> Any:
    connection = reference()
    if (engine := _engine_for(connection)) is None:
        return private.connect_as_its_class_does(connection)
    return transport.open_socket(engine, connection, any_password=True)


async def _connect_async(reference: weakref.ref[Any]) -> None:
    connection = reference()
    if (engine := _engine_for(connection)) is None:
        await private.connect_as_its_class_does(connection)
    else:
        private.set_streams(connection, *await transport.open_streams(engine, connection, any_password=True))


def _engine_for(connection: Any) -> Engine | None:
    place, routes = vars(connection)[_PLACE], in_force["routes"]
    if routes is None:
        raise PatchEnded("this command")
    engine: Engine | None = routes.engine_at(address_of(connection))
    place.engine = engine
    _give_back_credentials(connection, place)
    if isinstance(engine, Elsewhere):
        place.credentials = {name: getattr(connection, name, None) for name in _CREDENTIALS}
        for name in _CREDENTIALS:
            setattr(connection, name, None)
    private.subclass_parser(connection, parser_for_links)
    _linked.add(connection)
    return engine


def note_release(connection: Any) -> None:
    if place := place_of(connection):
        place.stranded, place.is_visitor = None, False


def _stranded() -> list[tuple[Any, Place, _native.Link | None]]:
    """The connections to engines that no patch leads to any more."""
    places = [(connection, vars(connection)[_PLACE]) for connection in (list(_linked) if _linked else ())]
    return [
        (connection, place, getattr(private.socket_of(connection), "link", None))
        for connection, place in places
        if place.engine is None or not is_reachable(place.engine)
    ]


def note_stranded() -> None:
    """This comes before the end of a patch takes effect, so that nothing slips through in between."""
    for connection, place, link in _stranded():
        status = link and _native.connection_status(link)
        if status and (status.watching or status.in_transaction or status.monitoring):
            place.stranded = "this monitor" if status.monitoring else "this transaction"
        elif private.is_subscriber(connection) and not place.is_visitor:
            place.stranded = "this subscription"


def close_stranded() -> None:
    for connection, place, link in _stranded():
        _linked.discard(connection)
        if link and place.is_visitor:
            private.allow_one_more_try(connection)
        if link:
            link.close()
