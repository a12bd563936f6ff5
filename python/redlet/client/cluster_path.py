"""The Python half of the fast path for `RedisCluster`: its hooks, and what is left to do after a detour."""

from __future__ import annotations

import functools
from asyncio import sleep
from contextlib import suppress
from contextvars import ContextVar
from types import MethodType, SimpleNamespace
from typing import Any

import redis.asyncio.cluster
import redis.cluster
import redis.commands.cluster

from redlet._native import ClusterDetour, ClusterPath, Detour, Link
from redlet.client import cluster_review, private, private_cluster, waiting
from redlet.client.compared import is_compared
from redlet.client.fast_path import FAST_PATH, Method

_PATH = ClusterPath(FAST_PATH, cluster_review.review_client)
_run, _run_split = _PATH.run, _PATH.run_split
# By its node, a connection that has its reply already. The task that a pipeline starts inherits this.
_reserved: ContextVar[dict[int, Any] | None] = ContextVar("reserved", default=None)


class _Resender:
    """A client whose next command goes out on the connection that has its reply already."""

    def __init__(self, client: Any, unused: list[Any]) -> None:
        vars(self).update(_client=client, _unused=unused)

    def get_redis_connection(self, node: Any) -> Any:
        return self._unused.pop() if self._unused else self._client.get_redis_connection(node)

    def pipeline(self) -> Any:
        pipeline = self._client.pipeline()
        pipeline.get_redis_connection = self.get_redis_connection
        return pipeline

    def __getattribute__(self, name: str) -> Any:
        if name in ("get_redis_connection", "pipeline", "_client", "_unused", "__dict__"):
            return object.__getattribute__(self, name)
        value = getattr(self._client, name)
        return MethodType(value.__func__, self) if name in private_cluster.SENDING else value

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._client, name, value)


def _hand_over(link: Link, node: Any, send: Method, client: Any) -> Any:
    connection, own = FAST_PATH.claim(link), node.redis_connection
    pool = own.connection_pool
    unused = [SimpleNamespace(connection=connection, connection_pool=pool, parse_response=own.parse_response)]
    try:
        private.put_off_health_check(connection)
        return send(_Resender(client, unused))
    finally:
        if unused:
            connection.disconnect()
            pool.release(connection)


async def _resend(node: Any, connection: Any, send: Method) -> Any:
    private.put_off_health_check(connection)
    undo = private_cluster.overlook_next_reply(node, connection)
    try:
        return await send()
    finally:
        undo()


async def _hand_over_split(node: Any, send: Method) -> Any:
    """A pipeline takes its connection in a new task, and other tasks may run before that."""
    connection = node.acquire_connection()
    unused = {id(node): connection}
    token = _reserved.set(unused)
    try:
        return await _resend(node, connection, send)
    finally:
        # A coroutine that is closed by the garbage collector is in another context.
        with suppress(ValueError):
            _reserved.reset(token)
        if unused.pop(id(node), None):
            await connection.disconnect(nowait=True)
            private_cluster.release(node, connection)


async def _linger(detour: Detour, node: Any) -> Any:
    connection = node.acquire_connection()
    try:
        for _ in range(waiting.turns_for_reply(detour.was_slow)):
            await sleep(0)
    except BaseException:
        # redis-py drops a connection whose reply it has not read.
        await connection.disconnect(nowait=True)
        raise
    finally:
        private_cluster.release(node, connection)
    if detour.error is not None:
        raise detour.error
    return detour.result


def _for_commands(method: Method) -> Method:
    def command(self: Any, *args: Any, **options: Any) -> Any:
        result = _run(self, args, options)
        if type(result) is not ClusterDetour:
            return result
        if result.detour is None or result.detour.link is None:
            return method(self, *args, **options)
        return _hand_over(result.detour.link, result.node, lambda it: method(it, *args, **options), self)

    return functools.wraps(method)(command)


def _for_async_commands(method: Method) -> Method:
    async def command(self: Any, *args: Any, **options: Any) -> Any:
        result = _run(self, args, options)
        if type(result) is not ClusterDetour:
            return result
        if result.detour is None or result.detour.link is None:
            return await method(self, *args, **options)
        FAST_PATH.claim(result.detour.link)
        if result.detour.lingers:
            return await _linger(result.detour, result.node)
        # The connection is the node's next, and redis-py takes it before any other task runs.
        connection = getattr(result.node, private_cluster.IDLE_CONNECTIONS)[0]
        return await _resend(result.node, connection, lambda: method(self, *args, **options))

    return functools.wraps(method)(command)


def _for_splitting(method: Method) -> Method:
    """That method adds up the replies of several slots. On this path there is one."""

    def split(self: Any, *args: Any) -> Any:
        result = _run_split(self, args, None, False)
        if type(result) is not ClusterDetour:
            return 0 + result
        if result.detour is None or result.detour.link is None:
            return method(self, *args)
        return _hand_over(result.detour.link, result.node, lambda it: method(it, *args), self)

    return functools.wraps(method)(split)


def _for_async_splitting(method: Method) -> Method:
    async def split(self: Any, *args: Any) -> Any:
        result = _run_split(self, args, None, False)
        if type(result) is ClusterDetour and result.must_yield:
            await sleep(0)
            result = _run_split(self, args, None, True)
        if type(result) is not ClusterDetour:
            return 0 + result
        if result.detour is None or result.detour.link is None:
            return await method(self, *args)
        FAST_PATH.claim(result.detour.link)
        if result.detour.lingers:
            return 0 + await _linger(result.detour, result.node)
        return await _hand_over_split(result.node, lambda: method(self, *args))

    return functools.wraps(method)(split)


def _preferring_reserved(method: Method) -> Method:
    def acquire(node: Any) -> Any:
        reserved = _reserved.get()
        return (reserved and reserved.pop(id(node), None)) or method(node)

    return functools.wraps(method)(acquire)


_HOOKS = [
    (redis.cluster.RedisCluster, "execute_command", _for_commands),
    (redis.commands.cluster.ClusterMultiKeyCommands, private_cluster.SPLITTING, _for_splitting),
    (redis.asyncio.cluster.RedisCluster, "execute_command", _for_async_commands),
    (redis.commands.cluster.AsyncClusterMultiKeyCommands, private_cluster.SPLITTING, _for_async_splitting),
    (redis.asyncio.cluster.ClusterNode, private_cluster.ACQUIRING, _preferring_reserved),
]


def install() -> None:
    """Hooks redis-py's cluster clients for good, but never over a mock or unknown code."""
    for cls, name, wrap in _HOOKS:
        method = vars(cls).get(name)
        if method and getattr(method, "__globals__", None) is not globals() and is_compared(name, method):
            setattr(cls, name, wrap(method))
