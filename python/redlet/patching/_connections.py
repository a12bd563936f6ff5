"""Makes the connections of redis-py and valkey-py follow the patch in force.

Each connection remembers the patch under which it was last used. Before it connects or sends, a hook moves
it if that patch is no longer the one in force, so none has to be found when a patch begins. The hooks stay
once they are in: changing a class slows all its methods, and CPython gives up on one that changes often.
"""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from operator import attrgetter
from typing import Any

from redlet.client import private, transport
from redlet.client.connection import ToEngine, parser_for_links
from redlet.client.review import CONDITION
from redlet.engine import Engine
from redlet.patching._routes import active, in_force

# The hooks of an earlier import of redlet may still be in, and must leave this one's connections alone.
_ROUTES = f"_redlet_routes_{id(active)}"
_CREDENTIALS = ("username", "password", "credential_provider")

_hooks: weakref.WeakSet[Any] = weakref.WeakSet()
_links: weakref.WeakKeyDictionary[Any, Engine] = weakref.WeakKeyDictionary()


class Exempt:
    """A base for connections that go their own way under any patch."""


class Elsewhere(transport.Transport, Engine):
    """Stands for another server. A connection to it gets the socket of a stock one that has logged in."""

    def _stock_connection(self, is_async: bool) -> Any:
        raise NotImplementedError

    def _open_socket(self, connection: Any, any_password: bool) -> Any:
        stock = self._stock_connection(is_async=False)
        stock.connect()
        taken = private.detach(stock)
        stock.disconnect()
        taken.settimeout(connection.socket_timeout)
        return taken

    async def _open_streams(self, connection: Any, any_password: bool) -> Any:
        stock = self._stock_connection(is_async=True)
        await stock.connect()
        return private.detach(stock)


def install() -> None:
    """Puts in the hooks that are not there: a mock that was undone may have taken one with it."""
    for owner, name, connection_of in _places():
        method = vars(owner).get(name)
        if inspect.isfunction(method) and method in _hooks:
            continue
        if method is not None:
            make = _async_hook if ".asyncio." in owner.__module__ else _hook
            # Not every method is a plain function: instrumentation uses proxies, and a mock has no __get__.
            original = method if inspect.isfunction(method) else _as_function(method)
            hook = functools.wraps(method)(make(original, connection_of))
            _hooks.add(hook)
            setattr(owner, name, hook)


def close_stranded_links() -> None:
    """Hangs up on the connections to engines that no patch leads to any more."""
    for reference in _links.keyrefs():
        link = reference()
        engine = None if link is None else _links.get(link)
        if link and engine and not any(routes and routes.leads_to(engine) for routes in active):
            _links.pop(link, None)
            link.link.close()


@functools.cache
def _places() -> list[tuple[type, str, Callable[[Any], Any] | None]]:
    def of(package: str) -> Iterator[tuple[type, str, Callable[[Any], Any] | None]]:
        sync = import_module(f"{package}.connection").AbstractConnection
        asynchronous = import_module(f"{package}.asyncio.connection").AbstractConnection
        for name in "connect", "connect_check_health", "send_packed_command":
            yield sync, name, None
            yield asynchronous, name, None
        # A subscriber may never send again.
        yield sync, "can_read", None
        yield import_module(f"{package}.asyncio.client").PubSub, "parse_response", attrgetter("connection")
        # Client-side caching answers without sending. Disconnecting through its proxy empties the cache.
        if proxy := getattr(import_module(f"{package}.connection"), "CacheProxyConnection", None):
            for name in "connect", "send_command", "can_read":
                yield proxy, name, private.proxied

    return [place for package in ("redis", "valkey") if find_spec(package) for place in of(package)]


def _as_function(method: Any) -> Callable[..., Any]:
    def function(self: Any, *args: Any, **kwargs: Any) -> Any:
        bound = method.__get__(self, type(self)) if hasattr(type(method), "__get__") else method
        return bound(*args, **kwargs)

    return function


def _hook(original: Callable[..., Any], connection_of: Callable[[Any], Any] | None) -> Callable[..., Any]:
    def hook(self: Any, *args: Any, **kwargs: Any) -> Any:
        connection = connection_of(self) if connection_of else self
        if getattr(connection, _ROUTES, None) is not active[-1] and _reroute(connection, _connect):
            self.disconnect()
        return original(self, *args, **kwargs)

    return hook


def _async_hook(
    original: Callable[..., Any], connection_of: Callable[[Any], Any] | None
) -> Callable[..., Any]:
    async def hook(self: Any, *args: Any, **kwargs: Any) -> Any:
        connection = connection_of(self) if connection_of else self
        stale = connection is not None and getattr(connection, _ROUTES, None) is not active[-1]
        if stale and _reroute(connection, _connect_async):
            # The socket may belong to an event loop that has closed. It is forgotten all the same.
            with suppress(RuntimeError):
                await connection.disconnect(nowait=True)
        return await original(self, *args, **kwargs)

    return hook


def _reroute(connection: Any, connect: Callable[[Any], Any]) -> bool:
    """Points a connection where the patch in force leads, and returns whether it must disconnect first."""
    if isinstance(connection, (ToEngine, Exempt)):
        return False
    attributes, routes = vars(connection), active[-1]
    engine = attributes.get("_redlet_engine")
    stays = routes is not None and engine is not None and routes.find(connection) is engine
    attributes[_ROUTES], attributes[CONDITION] = routes, (in_force, "routes", routes)
    if stays:
        return False
    attributes.pop("_redlet_engine", None)
    for name, value in attributes.pop("_redlet_credentials", {}).items():
        setattr(connection, name, value)
    private.set_connect(connection, functools.partial(connect, weakref.ref(connection)) if routes else None)
    return bool(private.socket_of(connection))


def _connect(reference: weakref.ref[Any]) -> Any:
    connection = reference()
    engine = _prepare(connection)
    return _remember(transport.open_socket(engine, connection, any_password=True), engine)


async def _connect_async(reference: weakref.ref[Any]) -> None:
    connection: Any = reference()
    engine = _prepare(connection)
    reader, writer = await transport.open_streams(engine, connection, any_password=True)
    private.set_streams(connection, reader, _remember(writer, engine))


def _prepare(connection: Any) -> Engine:
    engine: Engine = vars(connection)[_ROUTES].require(connection)
    connection._redlet_engine = engine
    if isinstance(engine, Elsewhere) and not hasattr(connection, "_redlet_credentials"):
        connection._redlet_credentials = {name: getattr(connection, name, None) for name in _CREDENTIALS}
        for name in _CREDENTIALS:
            setattr(connection, name, None)
    private.subclass_parser(connection, parser_for_links)
    return engine


def _remember(socket: Any, engine: Engine) -> Any:
    if hasattr(socket, "link"):
        _links[socket] = engine
    return socket
