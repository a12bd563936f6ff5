"""Calls from Python, on redlet and on each peer that has the interface."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from bench import peers, rows
from bench.peers import BURNER, FAKEREDIS, REDLET
from bench.report import Goal, Report, Score, table
from bench.timing import Timing, measure

FASTEST = "the fastest peer"
NEAR_THE_FLOOR = 1.3

EVERY_CALL = Goal("Every row through Client", FASTEST, 2)
COMMON = Goal("Common commands (their mean)", FAKEREDIS, 100)
EVERYDAY = [*rows.COMMON, *rows.TRANSACTIONS, *rows.SCRIPTS[:4]]


def _rival(timing: Timing, against: str) -> float | None:
    others = {peer: seconds for peer, seconds in timing.seconds.items() if peer != REDLET}
    return min(others.values(), default=None) if against == FASTEST else others.get(against)


def _times_faster(timing: Timing, against: str) -> float | None:
    rival = _rival(timing, against)
    return rival and rival / timing.seconds[REDLET]


def _mean(timings: Sequence[Timing], against: str) -> float | None:
    ratios = [ratio for timing in timings if (ratio := _times_faster(timing, against))]
    return statistics.geometric_mean(ratios) if ratios else None


def _is_below_floor(goal: Goal, timing: Timing) -> bool:
    rival = _rival(timing, goal.against)
    return goal is not COMMON and rival is not None and rival / goal.times < timing.floor


def _scores(goal: Goal, timings: Sequence[Timing]) -> Iterator[Score]:
    if goal is COMMON:
        yield Score(goal, "mean", _mean(timings, goal.against) or 0)
        return
    for timing in timings:
        if times := _times_faster(timing, goal.against):
            is_near = timing.seconds[REDLET] <= NEAR_THE_FLOOR * timing.floor
            yield Score(goal, timing.name, times, _is_below_floor(goal, timing) and is_near)


def _side_by_side(timings: Sequence[Timing], names: Sequence[str], goals: Sequence[Goal]) -> str:
    columns = {name: [timing.seconds.get(name) for timing in timings] for name in names}
    columns["floor"] = [t.floor if any(_is_below_floor(goal, t) for goal in goals) else None for t in timings]
    shown = {name: [s and s * 1e6 for s in column] + [""] for name, column in columns.items() if any(column)}
    for against in (FAKEREDIS, FASTEST):
        shown[f"times {against}"] = [*(_times_faster(t, against) for t in timings), _mean(timings, against)]
    labels = [*(timing.name for timing in timings), "geometric mean"]
    return table(["µs", *shown], zip(labels, *shown.values(), strict=True))


def _compare(
    title: str, field: Callable[..., list[peers.Peer]], group: list[rows.Row], *goals: Goal, **options: Any
) -> Report:
    with peers.real_redis() as server:
        entrants = field(server)
        timings = [measure(row, entrants, **options) for row in group]
    body = _side_by_side(timings, [peer.name for peer in entrants], goals)
    return Report(title, body, [score for goal in goals for score in _scores(goal, timings)])


def client(title: str, group: list[rows.Row], *goals: Goal, **options: Any) -> Report:
    return _compare(f"Client: {title}", peers.sync_peers, group, EVERY_CALL, *goals, **options)


def main_job() -> Iterator[Report]:
    yield client("common commands", rows.COMMON, COMMON)
    yield client("transactions", rows.TRANSACTIONS, Goal("Transactions", FAKEREDIS, 100))
    yield client("scripts", rows.SCRIPTS, Goal("Scripts", FAKEREDIS, 100))


def long_tail() -> Iterator[Report]:
    yield client("the long tail", rows.LONG_TAIL, Goal("The long tail", FAKEREDIS, 20))


def new_client() -> Iterator[Report]:
    goals = Goal("A new client", FAKEREDIS, 10), Goal("A new client", BURNER, 2)
    yield client("starting up", rows.NEW_CLIENT, *goals)


def decoded() -> Iterator[Report]:
    yield client("decoded replies", rows.DECODED, decode_responses=True)


def large() -> Iterator[Report]:
    yield client("large values", rows.LARGE)


def awaited() -> Iterator[Report]:
    yield _compare("AsyncClient", peers.async_peers, EVERYDAY, Goal("AsyncClient", BURNER, 2))


def patched() -> Iterator[Report]:
    goal = Goal("redis-py under patch", FAKEREDIS, 5)
    yield _compare(goal.work, peers.patched_peers, EVERYDAY, goal)


def crowds() -> Iterator[Report]:
    peers.allow_many_sockets()
    options = {"max_connections": 2 * rows.CROWD, "socket_timeout": None}
    yield _compare("AsyncClient: crowds", peers.async_peers, rows.CROWDS, **options)
