"""Many keys at once: their memory, snapshots, and RDB files."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import psutil
import redis

import redlet
from bench import peers
from bench.peers import REDIS, REDLET
from bench.report import Goal, Report, Score, table
from bench.timing import best_of

Command = tuple[object, ...]
MILLION, COLLECTIONS = 1_000_000, 100_000


def _strings(count: int) -> Iterator[Command]:
    for first in range(0, count, 10):
        yield "MSET", *(word for n in range(first, first + 10) for word in (f"key:{n}", f"value:{n}"))


def _collections(command: str, elements: Callable[[int], Iterable[object]]) -> Iterator[Command]:
    return ((command, f"key:{n}", *elements(n)) for n in range(COLLECTIONS))


def _long(command: str, element: Callable[[int], Iterable[object]]) -> Iterator[Command]:
    parts = itertools.product(range(400), range(0, 1000, 100))
    for key, first in parts:
        yield command, f"key:{key}", *(word for n in range(first, first + 100) for word in element(n))


def _contents() -> dict[str, Iterator[Command]]:
    return {
        "100,000 strings of 100 bytes": (("SET", f"session:{n:032}", "x" * 100) for n in range(COLLECTIONS)),
        "400 lists of 1,000": _long("RPUSH", lambda n: [f"job:{n}"]),
        "400 hashes of 1,000": _long("HSET", lambda n: [f"field:{n}", f"value:{n}"]),
        "400 sets of 1,000": _long("SADD", lambda n: [f"tag:{n}"]),
        "400 sorted sets of 1,000": _long("ZADD", lambda n: [n * 1.5, f"player:{n}"]),
        "100 streams of 1,000": (("XADD", f"key:{n // 1000}", "*", "click", n) for n in range(COLLECTIONS)),
        "a million strings": _strings(MILLION),
        "100,000 hashes of 3": _collections(
            "HSET", lambda n: ("name", f"user{n}", "age", n % 90, "city", "Oslo")
        ),
        "100,000 lists of 10": _collections("RPUSH", lambda n: (f"job:{m}" for m in range(10))),
        "100,000 sets of 5": _collections("SADD", lambda n: (f"tag:{m}" for m in range(5))),
        "100,000 sorted sets of 5": _collections(
            "ZADD", lambda n: (word for m in range(5) for word in (n + m, f"player:{m}"))
        ),
    }


def _documents() -> dict[str, Iterator[Command]]:
    def order(n: int) -> object:
        items = [{"sku": f"sku-{n % 997 + m}", "count": m + 1, "unit_price_in_euros": 2.95} for m in range(3)]
        return {
            "id": n,
            "email": f"user{n}@example.com",
            "paid": True,
            "tags": ["new", "gift"],
            "items": items,
        }

    def documents(count: int, make: Callable[[int], object]) -> Iterator[Command]:
        return (("JSON.SET", f"key:{n}", "$", json.dumps(make(n))) for n in range(count))

    return {
        "100,000 JSON objects of 3": documents(
            COLLECTIONS, lambda n: {"name": f"user{n}", "age": n % 90, "city": "Oslo"}
        ),
        "20,000 JSON orders": documents(20_000, order),
        "5,000 JSON embeddings of 384": documents(
            5000, lambda n: {"id": n, "vector": [math.sin(n + m) for m in range(384)]}
        ),
    }


def _series() -> dict[str, Iterator[Command]]:
    def series(count: int, length: int, value: Callable[[int], float]) -> Iterator[Command]:
        for n in range(count):
            yield "TS.CREATE", f"key:{n}", "LABELS", "kind", "heat", "room", n
            yield "TS.MADD", *(word for m in range(length) for word in (f"key:{n}", m * 1000, value(m)))

    return {
        "20,000 time series of 10": series(20_000, 10, lambda m: 20 + m % 17 / 4),
        "300 time series of 5,000": series(300, 5000, math.sin),
    }


def _fill(commands: Iterator[Command], *clients: redis.Redis) -> None:
    while batch := list(itertools.islice(commands, 100)):
        for r in clients:
            pipeline = r.pipeline(transaction=False)
            for command in batch:
                pipeline.execute_command(*command)
            pipeline.execute()


def _bytes_per_key(commands: Iterator[Command]) -> list[float]:
    with peers.both_servers() as servers:
        clients = [server.client() for server in servers.values()]
        processes = [psutil.Process(server.pid) for server in servers.values()]
        # What the first command loads, such as its code, is no part of the data.
        _fill(itertools.islice(commands, 100), *clients)
        before = [(r.dbsize(), p.memory_info().rss) for r, p in zip(clients, processes, strict=True)]
        _fill(commands, *clients)
        return [
            (process.memory_info().rss - resident) / (r.dbsize() - keys)
            for r, process, (keys, resident) in zip(clients, processes, before, strict=True)
        ]


def memory() -> Iterator[Report]:
    goal = Goal("Memory", REDIS, 1)
    with peers.real_redis() as server:
        modules = str(server.client().module_list()) if server else ""
    contents = _contents() | (_documents() if "ReJSON" in modules else {})
    contents |= _series() if "timeseries" in modules else {}
    sizes = {name: _bytes_per_key(commands) for name, commands in contents.items()}
    rows = [[name, ours, theirs, theirs / ours] for name, (ours, theirs) in sizes.items()]
    scores = [Score(goal, name, theirs / ours) for name, (ours, theirs) in sizes.items()]
    yield Report("Memory", table(["resident bytes per key", REDLET, REDIS, "times less"], rows), scores)


def snapshots() -> Iterator[Report]:
    r = redlet.Client()
    pairs = [(f"key:{n}", f"value:{n}") for n in range(COLLECTIONS)]

    def fill() -> None:
        pipeline = r.pipeline(transaction=False)
        for key, value in pairs:
            pipeline.set(key, value)
        pipeline.execute()

    filling = best_of(5, fill, before=r.flushall)
    snapshot = r.engine.snapshot()
    restoring = {
        "restore after a write": best_of(5, lambda: r.engine.restore(snapshot), lambda: r.delete("key:7")),
        "restore after FLUSHALL": best_of(5, lambda: r.engine.restore(snapshot), r.flushall),
    }
    assert r.dbsize() == len(pairs)
    seconds = {"fill by pipeline": filling, "snapshot": best_of(5, r.engine.snapshot), **restoring}
    rows = [[name, taken * 1000, filling / taken] for name, taken in seconds.items()]
    goal = Goal("Restoring a snapshot", "a pipeline", 20)
    scores = [Score(goal, name, filling / taken) for name, taken in restoring.items()]
    yield Report("Snapshots of 100,000 keys", table(["", "ms", "times the pipeline"], rows), scores)


def files() -> Iterator[Report]:
    with peers.real_redis("--enable-debug-command", "local") as server:
        assert server, "this section needs redis-server"
        r, path = server.client(), Path(server.folder, "dump.rdb")
        _fill(_strings(MILLION), r)
        their_save = best_of(3, r.save)
        their_load = best_of(3, lambda: r.execute_command("DEBUG", "RELOAD", "NOSAVE"), r.flushall)
        loaded: list[redlet.Engine] = []
        our_load = best_of(3, lambda: loaded.append(redlet.Engine.load(path)), loaded.clear)
        assert redlet.Client(engine=loaded[0]).dbsize() == r.dbsize() == MILLION
        our_save = best_of(3, lambda: loaded[0].save(path))
    seconds = {"save": (our_save, their_save), "load": (our_load, their_load)}
    rows = [[name, ours * 1000, theirs * 1000, theirs / ours] for name, (ours, theirs) in seconds.items()]
    yield Report("An RDB file of a million keys", table(["ms", REDLET, REDIS, "times Redis"], rows))
