"""Connections for any redis-py pool: `ConnectionPool(connection_class=redlet.Connection, engine=engine)`."""

from __future__ import annotations

from typing import Any

import redis.asyncio.connection
import redis.connection

from redlet import _errors, _native, _redis_py
from redlet._overrides import is_original
from redlet.engine import Engine


class _ToEngine:
    """What redlet changes in both kinds of connection. The rest is redis-py's, down to the parser."""

    engine: Engine

    def __init__(self, *args: Any, engine: Engine | None = None, **options: Any) -> None:
        # A subclass may name its engine in the class.
        self.engine = checked_engine(engine or getattr(self, "engine", None))
        # These say how to reach a server, so they mean nothing here.
        options = {name: value for name, value in options.items() if name != "path" and name[:4] != "ssl_"}
        super().__init__(*args, **options)

    @property
    def retry(self) -> Any:
        return self._retry

    @retry.setter
    def retry(self, retry: Any) -> None:
        self._retry = _redis_py.without_delay(retry, final=_errors.ScriptTimeout)

    def set_parser(self, parser_class: type) -> None:
        super().set_parser(_redis_py.parser_for_links(parser_class, _errors.with_note))  # type: ignore[misc]


class Connection(_ToEngine, redis.connection.Connection):
    """A connection to an engine in this process. It takes every option of redis-py's, and `engine`."""

    def _connect(self) -> Any:
        return self.engine._open_socket(self)


class AsyncConnection(_ToEngine, redis.asyncio.connection.Connection):
    """`Connection` for redis.asyncio's pools. It works from any event loop."""

    async def _connect(self) -> None:
        streams: Any = await self.engine._open_streams(self)
        self._reader, self._writer = streams

    async def send_packed_command(self, command: Any, check_health: bool = True) -> None:
        link: Any = self._writer
        inherited = super().send_packed_command
        usual = isinstance(link, _native.Link) and isinstance(command, list)
        if not (usual and is_original(getattr(inherited, "__func__", None))):
            return await inherited(command, check_health)
        # redis-py may send from a task of its own, which delays a cancellation past another task's push.
        if link.awaits_resend():
            link.feed(b"".join(command))
            return
        if check_health and self.health_check_interval:
            await self.check_health()  # type: ignore[no-untyped-call]
            return await self.send_packed_command(command, check_health=False)
        try:
            link.writelines(command)
            await link.drain()
        except BaseException:
            await self.disconnect(nowait=True)
            raise

    def __del__(self, *_: Any) -> None:
        # redis-py warns of an unclosed socket here. There is none, and the link can be closed without a loop.
        if writer := getattr(self, "_writer", None):
            writer.close()


def checked_engine(engine: object) -> Engine:
    if engine is None:
        raise TypeError("a redlet connection needs an engine: pass engine=redlet.Engine() to its pool")
    if not isinstance(engine, Engine):
        raise TypeError(f"engine must be a redlet.Engine, not {type(engine).__name__}")
    return engine
