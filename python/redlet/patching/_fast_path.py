"""Lets stock redis-py clients take the fast path once a patch has given their connections links."""

from __future__ import annotations

import redis.asyncio.client
import redis.client

from redlet.client import fast_path
from redlet.client.compared import is_compared, is_from

_PLACES = [
    (redis.client.Redis, "execute_command", fast_path.for_commands),
    (redis.client.Pipeline, "immediate_execute_command", fast_path.for_commands),
    (redis.client.Pipeline, "execute", fast_path.for_pipelines),
    (redis.asyncio.client.Redis, "execute_command", fast_path.for_async_commands),
    (redis.asyncio.client.Pipeline, "immediate_execute_command", fast_path.for_async_commands),
    (redis.asyncio.client.Pipeline, "execute", fast_path.for_async_pipelines),
]


def install() -> None:
    """Puts the hooks in, but never over a mock, instrumentation or unknown code, which they would hide."""
    for owner, name, wrap in _PLACES:
        method = vars(owner)[name]
        if not is_from("redlet", method) and is_compared(name, method):
            setattr(owner, name, wrap(method))
