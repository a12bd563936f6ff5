"""An engine that stands for a real server, as under `pytest --redlet-url`."""

from __future__ import annotations

from functools import cache
from typing import Any

import redis
import redis.asyncio

from redlet import _native
from redlet.client import private
from redlet.client.transport import Transport
from redlet.engine import Engine


class Exempt:
    """A base for connections that go their own way under any patch."""


@cache
def exempt(connection_class: type) -> type:
    return type(connection_class.__name__, (Exempt, connection_class), {})


def pool_at(url: str, is_async: bool = False, **options: Any) -> Any:
    """A stock pool that no patch leads astray."""
    package: Any = redis.asyncio if is_async else redis
    arguments = {**package.connection.parse_url(url), **options}
    kind = exempt(arguments.pop("connection_class", package.Connection))
    return package.ConnectionPool(connection_class=kind, **arguments)


class Elsewhere(Transport, Engine):
    """A connection to it gets the socket of a stock one that has logged in."""

    _url: str

    @classmethod
    def _at(cls, url: str) -> Any:
        engine = cls()
        _native.disown(engine)
        engine._url = url
        return engine

    def _open_socket(self, connection: Any, any_password: bool) -> Any:
        stock = pool_at(self._url, protocol=2).make_connection()
        stock.connect()
        taken = private.detach(stock)
        stock.disconnect()
        taken.settimeout(connection.socket_timeout)
        return taken

    async def _open_streams(self, connection: Any, any_password: bool) -> Any:
        stock = pool_at(self._url, is_async=True, protocol=2).make_connection()
        await stock.connect()
        return private.detach(stock)
