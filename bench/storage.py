"""Many keys at once: snapshots, and RDB files."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path

import redis

import redlet
from bench import peers
from bench.peers import REDIS, REDLET
from bench.report import Goal, Report, Score, table
from bench.timing import best_of

Command = tuple[object, ...]
MILLION, COLLECTIONS = 1_000_000, 100_000


def strings(count: int) -> Iterator[Command]:
    for first in range(0, count, 10):
        yield "MSET", *(word for n in range(first, first + 10) for word in (f"key:{n}", f"value:{n}"))


def fill(commands: Iterator[Command], *clients: redis.Redis) -> None:
    while batch := list(itertools.islice(commands, 100)):
        for r in clients:
            pipeline = r.pipeline(transaction=False)
            for command in batch:
                pipeline.execute_command(*command)
            pipeline.execute()


def snapshots() -> Iterator[Report]:
    r = redlet.Client()
    pairs = [(f"key:{n}", f"value:{n}") for n in range(COLLECTIONS)]

    def by_pipeline() -> None:
        pipeline = r.pipeline(transaction=False)
        for key, value in pairs:
            pipeline.set(key, value)
        pipeline.execute()

    filling = best_of(5, by_pipeline, before=r.flushall)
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
        fill(strings(MILLION), r)
        their_save = best_of(3, r.save)
        their_load = best_of(3, lambda: r.execute_command("DEBUG", "RELOAD", "NOSAVE"), r.flushall)
        loaded: list[redlet.Engine] = []
        our_load = best_of(3, lambda: loaded.append(redlet.Engine.load(path)), loaded.clear)
        assert redlet.Client(engine=loaded[0]).dbsize() == r.dbsize() == MILLION
        our_save = best_of(3, lambda: loaded[0].save(path))
    seconds = {"save": (our_save, their_save), "load": (our_load, their_load)}
    rows = [[name, ours * 1000, theirs * 1000, theirs / ours] for name, (ours, theirs) in seconds.items()]
    yield Report("An RDB file of a million keys", table(["ms", REDLET, REDIS, "times Redis"], rows))
