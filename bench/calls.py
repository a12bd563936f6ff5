"""Calls from Python, on redlet and on each peer that has the interface."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from bench import drawn, peers, rows
from bench.peers import BURNER, FAKEREDIS, REDLET
from bench.report import Goal, Report, Score, table
from bench.timing import Timing, measure

FASTEST = "the fastest peer"
NEAR_THE_FLOOR = 1.3

NEVER_BEHIND = Goal("Every row, awaited too", FASTEST, 1)
TWICE = Goal("Client's rows but GET", FASTEST, 2)
PATCHED = Goal("redis-py under patch", FAKEREDIS, 50)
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
    return (
        not goal.is_of_mean
        and goal is not NEVER_BEHIND
        and rival is not None
        and rival / goal.times < timing.floor
    )


def _scores(goal: Goal, timings: Sequence[Timing]) -> Iterator[Score]:
    for timing in timings:
        if (times := _times_faster(timing, goal.against)) and (goal, timing.name) != (TWICE, "GET"):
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


def _report(title: str, timings: Sequence[Timing], *goals: Goal) -> Report:
    names = list(dict.fromkeys(name for timing in timings for name in timing.seconds))
    scores = [score for goal in goals for score in _scores(goal, timings)]
    return Report(title, _side_by_side(timings, sorted(names, key=peers.NAMES.index), goals), scores)


def _measure(field: Callable[..., list[peers.Peer]], group: list[rows.Row], **options: Any) -> list[Timing]:
    with peers.real_redis() as server:
        entrants = field(server)
        return [measure(row, entrants, **options) for row in group]


def client(title: str, group: list[rows.Row], *goals: Goal, **options: Any) -> Report:
    return _report(
        f"Client: {title}", _measure(peers.sync_peers, group, **options), *goals, NEVER_BEHIND, TWICE
    )


def main_job() -> Iterator[Report]:
    for name, group in (
        ("common commands", rows.COMMON),
        ("transactions", rows.TRANSACTIONS),
        ("scripts", rows.SCRIPTS),
    ):
        report = client(name, group, Goal(name.capitalize(), FAKEREDIS, 150, is_of_mean=True))
        yield replace(report, is_main=group is rows.COMMON)


def long_tail() -> Iterator[Report]:
    yield client("the long tail", rows.LONG_TAIL, Goal("The long tail", FAKEREDIS, 100, is_of_mean=True))


def drawn_calls() -> Iterator[Report]:
    yield client(f"drawn from seed {drawn.SEED}", drawn.rows())


def new_client() -> Iterator[Report]:
    goals = Goal("A new client", FAKEREDIS, 10), Goal("A new client", BURNER, 2)
    yield client("starting up", rows.NEW_CLIENT, *goals)


def decoded() -> Iterator[Report]:
    yield client("decoded replies", rows.DECODED, decode_responses=True)


def large() -> Iterator[Report]:
    yield client("large values", rows.LARGE)


def awaited() -> Iterator[Report]:
    yield _report("AsyncClient", _measure(peers.async_peers, EVERYDAY + drawn.rows()), NEVER_BEHIND)


def patched() -> Iterator[Report]:
    """The peers go first, because the first patch leaves hooks in redis-py that slow them."""
    judged = [*rows.COMMON, rows.TRANSACTIONS[0]]
    group = judged + [row for row in EVERYDAY if row not in judged] + drawn.rows()
    pairs = zip(_measure(peers.stock_peers, group), _measure(peers.patched_peers, group), strict=True)
    timings = [replace(ours, seconds=theirs.seconds | ours.seconds) for theirs, ours in pairs]
    yield replace(_report(PATCHED.work, timings), scores=list(_scores(PATCHED, timings[: len(judged)])))


def crowds() -> Iterator[Report]:
    peers.allow_many_sockets()
    options = {"max_connections": 2 * rows.CROWD, "socket_timeout": None}
    yield _report("AsyncClient: crowds", _measure(peers.async_peers, rows.CROWDS, **options), NEVER_BEHIND)
