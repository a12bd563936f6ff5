"""Connections for any redis-py pool: `ConnectionPool(connection_class=redlet.Connection, engine=engine)`."""

from __future__ import annotations

from functools import cache
from typing import Any

import redis.asyncio.connection
import redis.connection

from redlet.client import private, transport
from redlet.client.errors import ScriptEnded, caused_by
from redlet.client.fast_path import with_note
from redlet.engine import Engine


@cache
def parser_for_links(parser_class: type) -> type:
    """A subclass of a parser that adds the engine's notes to errors, and waits as a link needs."""
    if hasattr(parser_class, "_reads_links"):
        return parser_class

    class Parser(parser_class):  # type: ignore[misc]
        _reads_links = True

        def parse_error(self, response: str) -> Exception:
            link = getattr(private.source_of(self), "link", None)
            return with_note(super().parse_error(response), link and link.take_note(response))

        if private.polls_descriptor(parser_class):

            def can_read(self, timeout: float | None = 0) -> bool:
                if hasattr(private.source_of(self), "link"):
                    return private.can_read_without_polling(self, timeout)
                return bool(super().can_read(timeout))

    Parser.__name__ = Parser.__qualname__ = parser_class.__name__
    return Parser


def giving_up(fail: Any) -> Any:
    """What a retry policy calls after a failure, made to raise if a script had to be ended."""

    def fail_or_give_up(error: Exception, *details: Any) -> Any:
        if cause := caused_by(error, ScriptEnded):
            error.args = (f"Timeout: {cause}",)
            raise error
        return fail(error, *details)

    return fail_or_give_up


@cache
def _that_gives_up(retry_class: type) -> type:
    if hasattr(retry_class, "_gives_up"):
        return retry_class

    class Retry(retry_class):  # type: ignore[misc]
        __slots__ = ()
        _gives_up = True

        def call_with_retry(self, do: Any, fail: Any, *args: Any, **kwargs: Any) -> Any:
            return super().call_with_retry(do, giving_up(fail), *args, **kwargs)

    return Retry


def retry_for_links(retry: Any) -> Any:
    """A copy of a retry policy that does not sleep, and does not run again a script that had to be ended."""
    return private.without_delay(retry, _that_gives_up)


class ToEngine:
    """What redlet changes in any class of connection. The rest is redis-py's, down to the parser."""

    engine: Engine

    def __init__(self, *args: Any, engine: Engine | None = None, **options: Any) -> None:
        # A subclass may name its engine in the class.
        self.engine = checked_engine(engine or getattr(self, "engine", None))
        super().__init__(*args, **options)

    @property
    def retry(self) -> Any:
        return self._retry

    @retry.setter
    def retry(self, retry: Any) -> None:
        self._retry = retry_for_links(retry)

    def set_parser(self, parser_class: type) -> None:
        super().set_parser(parser_for_links(parser_class))  # type: ignore[misc]


class SyncToEngine(ToEngine):
    def _connect(self) -> Any:
        return transport.open_socket(self.engine, self)


class AsyncToEngine(ToEngine):
    async def _connect(self) -> None:
        private.set_streams(self, *await transport.open_streams(self.engine, self))

    def __del__(self, *_: Any) -> None:
        # redis-py warns of an unclosed socket here. There is none, and the link can be closed without a loop.
        if writer := private.socket_of(self):
            getattr(writer, "link", writer).close()


def without_tls_and_path(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name != "path" and not name.startswith("ssl_")}


class Connection(SyncToEngine, redis.connection.Connection):
    """A connection to an engine in this process. It takes every option of redis-py's, and `engine`."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **without_tls_and_path(options))


class AsyncConnection(AsyncToEngine, redis.asyncio.connection.Connection):
    """`Connection` for redis.asyncio's pools. It works from any event loop."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **without_tls_and_path(options))


def redirect(pool: Any, engine: Engine) -> None:
    """Makes a pool's connections lead to an engine. They still refuse the options that their class does."""
    stock, options = pool.connection_class, pool.connection_kwargs
    usual = {redis.connection.Connection: Connection, redis.asyncio.connection.Connection: AsyncConnection}
    is_usual = stock in usual and without_tls_and_path(options).keys() == options.keys()
    pool.connection_class = usual[stock] if is_usual else _to_engine(stock)
    options["engine"] = engine


@cache
def _to_engine(stock: type) -> type:
    if issubclass(stock, ToEngine):
        return stock
    is_async = issubclass(stock, redis.asyncio.connection.AbstractConnection)
    return type(
        stock.__name__, (AsyncToEngine if is_async else SyncToEngine, stock), {"__module__": __name__}
    )


def checked_engine(engine: object) -> Engine:
    if engine is None:
        raise TypeError("a redlet connection needs an engine: pass engine=redlet.Engine() to its pool")
    if not isinstance(engine, Engine):
        raise TypeError(f"engine must be a redlet.Engine, not {type(engine).__name__}")
    return engine
