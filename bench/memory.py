"""The resident memory that a key takes, in `redlet serve` and in Redis."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import psutil

from bench import peers
from bench.drawn import SEED, Draw
from bench.peers import REDIS, REDLET
from bench.report import Goal, Report, Score, table
from bench.storage import COLLECTIONS, MILLION, Command, fill, strings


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
        "400 streams of 1,000": (("XADD", f"key:{n // 1000}", "*", "click", n) for n in range(400_000)),
        "a million strings": strings(MILLION),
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


def _drawn(kind: str, make: Callable[[Draw], Callable[[], object]]) -> Iterator[Command]:
    """Keys of 1 to 2,000 elements, about 20 MB in all. The elements of one key are alike."""
    draw, stored = Draw(f"{SEED} {kind}"), 0
    for number in itertools.count():
        key, element = f"{draw.text(20)}:{number}", make(draw)
        length = 1 if kind == "strings" else draw.size(2000)
        for first in range(0, length, 100):
            part = [(n, element()) for n in range(first, min(first + 100, length))]
            stored += sum(len(str(value)) + 10 for _, value in part)
            yield from DRAWN_TYPES[kind](key, part)
        if (stored := stored + 40) > 20 * MILLION:
            return


def _numbers(draw: Draw) -> Callable[[], object]:
    return partial(draw.randrange, 1000 * draw.size(10**9))


def _texts(shortest: int, longest: int) -> Callable[[Draw], Callable[[], object]]:
    def make(draw: Draw) -> Callable[[], object]:
        length = round(shortest * (longest / shortest) ** draw.random())
        return lambda: draw.randbytes(length).hex()[:length]

    return make


DRAWN_ELEMENTS = {"numbers": _numbers, "words": _texts(4, 24), "texts": _texts(24, 1000)}
DRAWN_TYPES: dict[str, Callable[[str, list[tuple[int, object]]], Iterable[Command]]] = {
    "strings": lambda key, part: [("SET", key, part[0][1])],
    "hashes": lambda key, part: [("HSET", key, *(word for n, value in part for word in (f"f:{n}", value)))],
    "lists": lambda key, part: [("RPUSH", key, *(value for _, value in part))],
    "sets": lambda key, part: [("SADD", key, *(value for _, value in part))],
    "sorted sets": lambda key, part: [("ZADD", key, *(w for n, value in part for w in (n % 97, value)))],
    "streams": lambda key, part: [("XADD", key, "*", "value", value) for _, value in part],
    "arrays": lambda key, part: [("ARSET", key, part[0][0], *(value for _, value in part))],
}


def _bytes_per_key(commands: Iterator[Command]) -> list[float]:
    with peers.both_servers() as servers:
        clients = [server.client() for server in servers.values()]
        processes = [psutil.Process(server.pid) for server in servers.values()]
        # What the first command loads, such as its code, is no part of the data.
        fill(itertools.islice(commands, 100), *clients)
        before = [(r.dbsize(), p.memory_info().rss) for r, p in zip(clients, processes, strict=True)]
        fill(commands, *clients)
        return [
            (process.memory_info().rss - resident) / (r.dbsize() - keys)
            for r, process, (keys, resident) in zip(clients, processes, before, strict=True)
        ]


def _report(title: str, goal: Goal, contents: dict[str, Iterator[Command]]) -> Report:
    sizes = {name: _bytes_per_key(commands) for name, commands in contents.items()}
    rows = [[name, ours, theirs, theirs / ours] for name, (ours, theirs) in sizes.items()]
    scores = [Score(goal, name, theirs / ours) for name, (ours, theirs) in sizes.items()]
    return Report(title, table(["resident bytes per key", REDLET, REDIS, "times less"], rows), scores)


def section() -> Iterator[Report]:
    with peers.real_redis() as server:
        modules = str(server.client().module_list()) if server else ""
    contents = _contents() | (_documents() if "ReJSON" in modules else {})
    contents |= _series() if "timeseries" in modules else {}
    yield _report("Memory", Goal("Memory", REDIS, 1), contents)
    pairs = itertools.product(DRAWN_TYPES, DRAWN_ELEMENTS.items())
    drawn = {f"{kind} of {name}": _drawn(kind, make) for kind, (name, make) in pairs}
    yield _report(f"Memory: drawn from seed {SEED}", Goal("Memory of drawn data", REDIS, 1), drawn)
