"""A new client for each task of each run. Making a pool and greeting a server would take most of the time."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from redlet import _native
from redlet.client import Client, private
from redlet.client.asyncio import AsyncClient
from redlet.races.links import GatedEngine

# With only these options, a connection says nothing to a server but its plain handshake.
_PLAIN_OPTIONS = frozenset(
    {"db", "protocol", "legacy_responses", "decode_responses", "encoding", "client_name", "socket_timeout"}
)


class ClientMaker:
    """Makes the clients of one task. Only the latest may be in use, because they share a pool."""

    def __init__(self, is_async: bool, options: Mapping[str, Any]) -> None:
        self._kind: Any = AsyncClient if is_async else Client
        self._options = {"socket_timeout": None, **options}
        self._model: Any = None

    def client_on(self, engine: GatedEngine) -> Any:
        if not self._options.keys() <= _PLAIN_OPTIONS:
            return self._kind(engine=engine, **self._options)
        if self._model is None:
            self._make_model(engine)
        client = self._kind.__new__(self._kind)
        client._start(engine, None)
        vars(client).update(vars(self._model))
        pool = client.connection_pool
        pool.connection_kwargs["engine"] = engine
        connection = (private.empty(pool) or [pool.make_connection()])[0]
        connection.engine = engine
        is_async = self._kind is AsyncClient
        gated = engine.open_stream(connection, False) if is_async else engine._open_socket(connection, False)
        gated.link.feed(self._handshake)
        if any(answer.error for answer in _native.read_answers(gated.link.take(1 << 16))):
            # redis-py will meet the same refusal, and report it.
            gated.close()
        else:
            private.attach(connection, gated)
            getattr(pool, private.IDLE_CONNECTIONS).append(connection)
        return client

    def _make_model(self, engine: GatedEngine) -> None:
        self._model = self._kind(engine=engine, **self._options)
        self._model.auto_close_connection_pool = False
        connection = self._model.connection_pool.make_connection()
        self._handshake = b"".join(connection.pack_commands(private.handshake(connection)))
