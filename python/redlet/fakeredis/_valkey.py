"""fakeredis's clients for valkey-py: its own classes, on connections to an engine."""

from __future__ import annotations

from typing import Any

import valkey
import valkey.asyncio

from redlet.client.connection import AsyncToEngine, SyncToEngine, without_tls_and_path
from redlet.engine import Engine
from redlet.fakeredis._clients import AsyncFindsServer, SyncFindsServer, TakesServer


class _AnyAddress:
    def __init__(self, **options: Any) -> None:
        super().__init__(**without_tls_and_path(options))


class FakeValkeyConnection(SyncFindsServer, _AnyAddress, SyncToEngine, valkey.Connection):
    pass


class FakeAsyncValkeyConnection(AsyncFindsServer, _AnyAddress, AsyncToEngine, valkey.asyncio.Connection):
    pass


class _OnPool(TakesServer):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **_for_valkey(options))

    @classmethod
    def from_url(cls, url: str, **options: Any) -> Any:
        return super().from_url(url, **_for_valkey(options))

    def _start_on(self, engine: Engine, options: dict[str, Any]) -> None:
        self.engine = engine
        self._init_with_own_pool(engine, options)


def _for_valkey(options: dict[str, Any]) -> dict[str, Any]:
    if options.setdefault("server_type", "valkey") != "valkey":
        raise ValueError("server_type must be valkey")
    return options


class FakeValkey(_OnPool, valkey.Valkey):
    _stock_class = valkey.Valkey
    _pool_class = valkey.ConnectionPool
    _connection_class = FakeValkeyConnection


class FakeAsyncValkey(_OnPool, valkey.asyncio.Valkey):  # type: ignore[misc]
    _stock_class = valkey.asyncio.Valkey
    _pool_class = valkey.asyncio.ConnectionPool
    _connection_class = FakeAsyncValkeyConnection


FakeStrictValkey = FakeValkey
