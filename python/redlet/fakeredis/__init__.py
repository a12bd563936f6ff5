"""fakeredis's names over redlet's engines: `from redlet import fakeredis`."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from redlet.fakeredis import aioredis
from redlet.fakeredis._clients import (
    FakeAsyncConnection,
    FakeAsyncRedis,
    FakeAsyncRedisConnection,
    FakeConnection,
    FakeRedis,
    FakeRedisConnection,
    FakeStrictRedis,
)
from redlet.fakeredis._servers import FakeServer, TcpFakeServer

__all__ = [
    "FakeAsyncConnection",
    "FakeAsyncRedis",
    "FakeAsyncRedisConnection",
    "FakeConnection",
    "FakeRedis",
    "FakeRedisConnection",
    "FakeServer",
    "FakeStrictRedis",
    "TcpFakeServer",
    "aioredis",
]

if TYPE_CHECKING:
    from redlet.fakeredis._valkey import FakeAsyncValkey as FakeAsyncValkey
    from redlet.fakeredis._valkey import FakeStrictValkey as FakeStrictValkey
    from redlet.fakeredis._valkey import FakeValkey as FakeValkey
else:

    def __getattr__(name: str) -> object:
        if name in ("FakeAsyncValkey", "FakeStrictValkey", "FakeValkey") and find_spec("valkey"):
            return getattr(import_module(f"{__name__}._valkey"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
