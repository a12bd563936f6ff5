"""How fast `explore` searches. Under `frontrun python -m bench races`, frontrun on a real Redis too."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import fakeredis
import redis

import redlet
from bench.peers import real_redis
from bench.report import Report

ROUNDS = 3


class Scenario(NamedTuple):
    name: str
    task: Callable[[Any], object]
    tasks: int
    final: bytes
    """What the key "n" must come to, from 2."""

    def set_up(self, r: Any) -> None:
        r.set("n", 2)

    def check(self, r: Any) -> bool:
        return bool(r.get("n") == self.final)


def add_twice(r: Any) -> None:
    r.incr("n")
    r.incr("n")


def add_watching(r: Any) -> None:
    def attempt(pipe: Any) -> None:
        n = int(pipe.get("n"))
        pipe.multi()
        pipe.set("n", n + 1)

    r.transaction(attempt, "n")


def add_under_lock(r: Any) -> None:
    with r.lock("lock", timeout=10):
        r.set("n", int(r.get("n")) + 1)


SCENARIOS = [
    Scenario("three tasks of two `INCR`s", add_twice, 3, b"8"),
    Scenario("four updates in `WATCH` loops", add_watching, 4, b"6"),
    Scenario("four updates under redis-py's `Lock`", add_under_lock, 4, b"6"),
]


def by_explore(scenario: Scenario) -> int:
    report = redlet.explore(*[scenario.task] * scenario.tasks, setup=scenario.set_up, check=scenario.check)
    assert report.complete
    return report.schedules


def by_frontrun(scenario: Scenario, port: int) -> int:
    """It is stopped after a few seconds, so only its rate is compared. Its clients stay connected."""
    import frontrun

    own, *clients = (redis.Redis(port=port) for _ in range(scenario.tasks + 1))
    for client in clients:
        client.ping()
    result = frontrun.explore(
        setup=lambda: (own.flushall(), scenario.set_up(own)),
        workers=[lambda _, r=r: scenario.task(r) for r in clients],
        invariant=lambda _: scenario.check(own),
        preemption_bound=None,
        stop_on_first=False,
        reproduce_on_failure=0,
        total_timeout=3,
    )
    return int(result.num_explored)


def best(search: Callable[..., int], *args: object) -> tuple[int, float]:
    """The schedules and the seconds of the round with the highest rate."""
    rounds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        rounds.append((search(*args), time.perf_counter() - start))
    return max(rounds, key=lambda round: round[0] / round[1])


def table(port: int | None) -> str:
    lines = ["| | schedules | seconds | schedules a second | frontrun, a second |", "| --- " * 5 + "|"]
    for scenario in SCENARIOS:
        schedules, seconds = best(by_explore, scenario)
        theirs = "-"
        if port and os.environ.get("FRONTRUN_ACTIVE"):
            their_schedules, their_seconds = best(by_frontrun, scenario, port)
            theirs = f"{their_schedules / their_seconds:.0f}"
        lines.append(
            f"| {scenario.name} | {schedules} | {seconds:.2f} | {schedules / seconds:.0f} | {theirs} |"
        )
    return "\n".join(lines)


def on_fakeredis(r: Any, times: int) -> int:
    for _ in range(times * 6):
        r.incr("n")
    return times


def beside_fakeredis() -> str:
    """The tasks are not the same function, so that there are schedules enough to outweigh the start."""
    tasks = [lambda r: add_twice(r) for _ in range(3)]
    ours = best(lambda: redlet.explore(*tasks).schedules)
    theirs = best(on_fakeredis, fakeredis.FakeRedis(), ours[0])
    schedule, commands = (seconds / count * 1e6 for count, seconds in (ours, theirs))
    return f"A schedule of six `INCR`s takes {schedule:.0f} µs, and those six on fakeredis {commands:.0f} µs."


def section() -> Iterator[Report]:
    with real_redis() as server:
        yield Report("Finding races", f"{table(server.port if server else None)}\n\n{beside_fakeredis()}")
