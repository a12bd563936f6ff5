"""A new client for each task of each run. Making a pool and greeting a server would take most of the time."""

from __future__ import annotations

import asyncio
import contextvars
from collections.abc import Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

import redis
import redis.asyncio

from redlet import _native
from redlet.client import Client, private
from redlet.client.asyncio import AsyncClient
from redlet.client.lazy import Profile
from redlet.client.topologies import without_address
from redlet.races.engine import GatedEngine

# With only these options, a connection says nothing to a server but its plain handshake.
_PLAIN_OPTIONS = frozenset(
    {"db", "protocol", "legacy_responses", "decode_responses", "encoding", "client_name", "socket_timeout"}
)


def run_apart(coroutine: Coroutine[Any, Any, Any]) -> Any:
    """The caller may be inside an event loop, so the coroutine gets a thread."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(contextvars.copy_context().run, asyncio.run, coroutine).result()


class ClientMaker:
    """Makes the clients of one task. Only the latest may be in use, because they can share a pool."""

    def __init__(self, is_async: bool, options: Mapping[str, Any]) -> None:
        self._is_async = is_async
        self._kind: Any = AsyncClient if is_async else Client
        self._options = {"socket_timeout": None, **options}
        self._is_plain = self._options.keys() <= _PLAIN_OPTIONS
        self._profile = _gated_profile(**self._options) if self._is_plain and not is_async else None
        self._latest: Client | None = None
        self._model: Any = None

    def client_on(self, engine: GatedEngine) -> Any:
        if engine.is_cluster:
            return self._cluster_client_on(engine)
        if not self._is_plain:
            return self._kind(engine=engine, **self._options)
        if self._latest is not None and self._latest._profile is None:
            # The task needs a pool, which is quicker to use again than to make.
            self._profile = self._latest = None
        if self._profile is None or engine.group:
            return self._with_pool(engine)
        client = self._latest = Client.__new__(Client)
        client._start(engine, self._profile)
        client._connect_now()
        return client

    def _with_pool(self, engine: GatedEngine) -> Any:
        if self._model is None:
            self._make_model(engine)
        client = self._kind.__new__(self._kind)
        client._start(engine, None)
        vars(client).update(vars(self._model))
        pool = client.connection_pool
        pool.connection_kwargs["engine"] = engine
        connection = (private.empty(pool) or [pool.make_connection()])[0]
        connection.engine = engine
        gated = (engine.open_stream if self._is_async else engine._open_socket)(connection, False)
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

    def _cluster_client_on(self, engine: GatedEngine) -> Any:
        """A stock one, which the run's patch leads to the nodes. It has the last one's table of commands."""
        last = self._model and self._model.commands_parser
        kind: Any = redis.asyncio.RedisCluster if self._is_async else redis.RedisCluster
        client = kind.__new__(kind)
        if last and not self._is_async:
            client.command = lambda: last.commands
        client.__init__("cluster.invalid", 7000, **without_address(self._options))
        vars(client).pop("command", None)
        if self._is_async:
            client.commands_parser = last or client.commands_parser
            # Left open, it would warn.
            engine.cleanup.append(lambda: run_apart(client.aclose()))
        client.engine, self._model = engine, client
        return client


@lru_cache(maxsize=64, typed=True)
def _gated_profile(**options: Any) -> Profile | None:
    """For clients with no pool, whose commands take the fast path as far as a gate."""
    if (plain := Client._profile_for(**options)) is None:
        return None
    connection = plain.pool.make_connection()
    profile = Profile(
        connection.socket_timeout,
        plain.callbacks,
        list(private.handshake(connection)),
        plain.reviewer.verdict,
        lambda engine, link: engine.gate_for(link, connection.socket_timeout),
    )
    vars(profile).update(vars(plain))
    return profile
