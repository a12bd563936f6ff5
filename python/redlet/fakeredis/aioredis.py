"""The asyncio classes, under the names that `fakeredis.aioredis` gives them."""

from redlet.fakeredis._clients import FakeAsyncConnection, FakeAsyncRedis, FakeAsyncRedisConnection

FakeRedis = FakeAsyncRedis
FakeConnection = FakeAsyncRedisConnection

__all__ = ["FakeAsyncConnection", "FakeAsyncRedisConnection", "FakeConnection", "FakeRedis"]
