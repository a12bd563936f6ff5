"""Judges a run whose tasks have ended: by the user's check, or by comparing it with serial orders."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, permutations
from typing import Any, NamedTuple

from redlet import _native
from redlet.controls import Snapshot
from redlet.races.lessons import Learnt, Trait
from redlet.races.run import Judge, Run
from redlet.races.scenario import NotAwaited, Part, Scenario
from redlet.races.steps import Event, Failure, Twin, default_choice

_ALL = 1 << 30
_NOT_SERIAL = "the results and data are not those of any order in which the tasks run one after another"


class NotRepeatable(RuntimeError):
    """A task did something else when it was run again in the same order."""

    __module__ = "redlet.races"


def serializable(r: Any, results: list[Any]) -> bool:
    """A `check` for `explore`: the results and the data equal those of some one-after-another order."""
    raise TypeError("serializable is not for calling: pass it to explore, as check=redlet.serializable")


def judge_of(scenario: Scenario) -> Judge | None:
    if (check := scenario.check) is None:
        return None
    return (
        _SerialOrders(scenario).judge if check.function is serializable else lambda run: _checked(check, run)
    )


def _checked(check: Part, run: Run) -> Failure | None:
    if not check.wants_results:
        return _verdict(check, run)
    # The search has left out the orders in which equal tasks change places, so their results do it here.
    others = [] if run.stage.knows(Trait.UNEQUAL) else list(_exchanged(run.results, run.scenario.kinds))
    snapshot = run.engine.snapshot() if others else None
    failure = _verdict(check, run, list(run.results))
    for results in [] if failure else others:
        assert snapshot is not None
        run.engine.restore(snapshot)
        if _verdict(check, run, results):
            raise Learnt(run.scenario.lessons.with_traits(Trait.UNEQUAL))
    return failure


def _verdict(check: Part, run: Run, *results: list[Any]) -> Failure | None:
    try:
        verdict = check.complete(run.engine, *results)
    except (KeyboardInterrupt, NotAwaited):
        raise
    except BaseException as error:
        return Failure.raised("check", error)
    return None if verdict is None or verdict else Failure("check", f"check returned {verdict!r}")


def _exchanged(results: Sequence[Any], kinds: Sequence[int]) -> Iterator[list[Any]]:
    """Each other way to share out the results among tasks that are the same function."""
    labels = [next(at for at, other in enumerate(results) if other is result) for result in results]

    def orders(left: list[int]) -> Iterator[list[int]]:
        if not left:
            yield []
        kind = kinds[len(kinds) - len(left)] if left else None
        for task in {labels[task]: task for task in left if kinds[task] == kind}.values():
            yield from ([task, *rest] for rest in orders([other for other in left if other != task]))

    for order in orders(list(range(len(results)))):
        if [labels[task] for task in order] != labels:
            yield [results[task] for task in order]


class _Default:
    def choose(self, events: Sequence[Event], choices: list[str], twins: Mapping[str, Twin]) -> str:
        return default_choice(events[-1].actor if events else None, len(events), choices)


class _Outcome(NamedTuple):
    results: list[Any]
    #: Of each primary.
    data: list[Snapshot]


class _SerialOrders:
    """A task that crashed must have done all of its work or none."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        #: By the tasks that take part. An order that fails or blocks has no outcome.
        self._outcomes: dict[tuple[int, ...], list[_Outcome]] = {}
        # Before any run, because runs cannot lie inside each other.
        everyone = range(len(scenario.tasks))
        crashes = scenario.bounds.max_faults if "crash" in scenario.faults else 0
        for size in range(max(len(everyone) - crashes, 0), len(everyone) + 1):
            for tasks in combinations(everyone, size):
                self._outcomes[tasks] = [*filter(None, map(self._outcome_of, permutations(tasks)))]

    def judge(self, run: Run) -> Failure | None:
        crashed = run.stage.crashed
        survivors = [task for task in range(len(run.results)) if task not in crashed]
        for tasks, outcomes in self._outcomes.items():
            if set(survivors) <= set(tasks) and any(_ends_in(run, each, survivors) for each in outcomes):
                return None
        return Failure("check", f"{_NOT_SERIAL}; they returned {run.results!r}")

    def _outcome_of(self, order: tuple[int, ...]) -> _Outcome | None:
        if (run := self._run(order)).failure:
            return None
        outcome = _Outcome(run.results, [each.snapshot() for each in run.engine._primaries()])
        if list(order) == sorted(order) and not _ends_in(self._run(order), outcome, order):
            raise NotRepeatable(
                "serializable compares results and data, and these differ each time that the tasks run one "
                "after another, as UUIDs and objects without `==` do. Write a check of your own"
            )
        return outcome

    def _run(self, order: Sequence[int]) -> Run:
        while True:
            try:
                return Run(self._scenario, _Default(), order).execute(None)
            except Learnt as learnt:
                self._scenario.lessons = learnt.lessons


def _ends_in(run: Run, outcome: _Outcome, tasks: Sequence[int]) -> bool:
    """Keys must agree in having a deadline, but not in when it is: tasks that overlap take less time."""
    if any(run.results[task] != outcome.results[task] for task in tasks):
        return False
    shards = zip(run.engine._primaries(), outcome.data, strict=True)
    for change in (each for shard in shards for each in _native.list_changes(*shard, b"*", _ALL)[0]):
        is_retimed = change.kind == "new TTL" and all(
            side and side.time_to_live is not None for side in (change.before, change.after)
        )
        if not (is_retimed or change.kind == "new field TTL"):
            return False
    return True
