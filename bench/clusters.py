"""`RedisCluster` on three shards, on redlet and on real servers, and what a new cluster costs."""

from __future__ import annotations

import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any

import redis
import redis.asyncio

import redlet
from bench import peers, rows
from bench.peers import REDIS, REDLET, Peer
from bench.report import Goal, Report, Score, table
from bench.rows import Row
from bench.timing import best_of, measure
from redlet.client.topologies import client_of

COMMANDS = [
    Row("GET", "await r.get('key')", "await r.set('key', 'value')"),
    Row("SET", "await r.set('key', 'value')"),
    Row("HGETALL of 10", "await r.hgetall('hash')", rows.HASH),
    Row("EXISTS", "await r.exists('missing')"),
    Row("lock release, EVAL", "await r.eval(RELEASE, 1, 'lock', 'token')"),
]
PIPELINE = Row("pipeline of 3", "await r.pipeline().set('a', 1).set('b', 2).get('c').execute()")


@contextmanager
def _real_cluster() -> Iterator[int]:
    """The port of one of its nodes."""
    with ExitStack() as stack:
        servers = []
        for _ in range(3):
            with socket.create_server(("127.0.0.1", 0)) as probe:
                bus = str(probe.getsockname()[1])
            server = stack.enter_context(peers.real_redis("--cluster-enabled", "yes", "--cluster-port", bus))
            assert server, "this section needs redis-server"
            servers.append(server)
        addresses = [f"127.0.0.1:{server.port}" for server in servers]
        subprocess.check_output(["redis-cli", "--cluster", "create", *addresses, "--cluster-yes"])
        while any(server.client().cluster("info")["cluster_state"] != "ok" for server in servers):
            time.sleep(0.1)
        yield servers[0].port


def _entrants(interface: str, port: int) -> list[Peer]:
    is_async = interface == "asyncio, patched"
    kind: Callable[..., Any] = redis.asyncio.RedisCluster if is_async else redis.RedisCluster
    cluster = redlet.Cluster()
    around: Callable[[], AbstractContextManager[object]] = partial(redlet.patch, cluster)
    new = partial(kind, "any.invalid", 7000)
    if interface == "redlet_client":
        new, around = partial(client_of, cluster), nullcontext
    return [Peer(REDLET, new, is_async, around), Peer(REDIS, partial(kind, "127.0.0.1", port), is_async)]


def _commands() -> Report:
    goal, lines, scores = Goal("A command through RedisCluster", REDIS, 5), [], []
    with _real_cluster() as port:
        for interface in "patched", "redlet_client", "asyncio, patched":
            for row in [*COMMANDS, PIPELINE]:
                name, seconds = f"{row.name}, {interface}", measure(row, _entrants(interface, port)).seconds
                times = seconds[REDIS] / seconds[REDLET]
                lines.append((name, seconds[REDLET] * 1e6, seconds[REDIS] * 1e6, times))
                scores += [Score(goal, name, times)] * (row is not PIPELINE)
    return Report("RedisCluster on three shards", table(["µs", REDLET, REDIS, "times Redis"], lines), scores)


def _new() -> Report:
    makers = {
        "`Cluster(shards=3)`": redlet.Cluster,
        "`Cluster(shards=3, replicas=1)`": partial(redlet.Cluster, replicas=1),
        "`ReplicaSet()`": redlet.ReplicaSet,
    }
    seconds = {name: best_of(200, make) for name, make in makers.items()}
    first = next(iter(seconds))
    score = Score(Goal("A new cluster", "a millisecond", 1), first, 0.001 / seconds[first])
    return Report(
        "A new topology", table(["", "µs"], [(name, s * 1e6) for name, s in seconds.items()]), [score]
    )


def section() -> Iterator[Report]:
    yield _commands()
    yield _new()
