"""The pause in which an awaited command lets other tasks run.

On a real server the command holds a connection all that while, so too many at once exhaust the pool. A
shortcut takes none, so they are counted here.
"""

from __future__ import annotations

from asyncio import sleep
from collections import deque
from functools import cache
from typing import Any

import redis.asyncio
from redis.exceptions import MaxConnectionsError

from redlet import _redis_py

# For each command, the id of its pool, or of a client that has yet to make one. Threads may share this.
_under_way: deque[int] = deque()


async def round_trip(sender: Any) -> None:
    """Yields to the event loop, for a client or pipeline that is about to send."""
    holder, room = _room_for(sender)
    # With no room at all, the pool itself will refuse.
    if room and len(_under_way) >= room and _under_way.count(holder) >= room:
        raise MaxConnectionsError("Too many connections")
    _under_way.append(holder)
    try:
        await sleep(0)
    finally:
        _under_way.remove(holder)


def _room_for(sender: Any) -> tuple[int, int | None]:
    """What the sender takes a connection from, and how many that has left if it can run out."""
    if getattr(sender, "_unopened", False):
        client = getattr(sender, "_client", sender)
        if client._unopened:
            return (id(sender), None) if getattr(sender, "watching", False) else (id(client), _default_size())
        pool, has_own = client.connection_pool, sender.watching
    else:
        pool = sender.connection_pool
        has_own = sender.connection is not None or getattr(sender, "single_connection_client", False)
    return (id(sender), None) if has_own else (id(pool), _redis_py.room_in(pool))


@cache
def _default_size() -> int:
    return redis.asyncio.ConnectionPool().max_connections
