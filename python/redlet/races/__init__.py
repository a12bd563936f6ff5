"""`explore`, which runs tasks in every order of commands that can make a difference.

It has three parts that know little of each other: `search` chooses orders, `scheduler` runs one, and
`timeline` says how time may pass. `links`, `event_loop` and the `python_` modules turn what tasks
do into steps, and `holds` finds the lengths of time that only their code knows.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Awaitable, Generator, Iterable
from contextlib import closing
from numbers import Real
from typing import Any, NamedTuple

from redlet.patching import patch
from redlet.races import python_asyncio, python_locks, python_random, python_threads, python_time
from redlet.races.actors import current_actor
from redlet.races.checks import NotRepeatable, judge_of, serializable
from redlet.races.holds import Failed, Holds
from redlet.races.lessons import Learnt, Trait
from redlet.races.progress import Progress
from redlet.races.replacing import replaced
from redlet.races.report import RaceFound, Report, Step, step_of, steps_of
from redlet.races.requests import Control
from redlet.races.run import Judge, Run
from redlet.races.scenario import Bounds, Function, Scenario
from redlet.races.schedules import Guide, Schedule, is_serial, order_of, shortened
from redlet.races.search import Diverged, Search
from redlet.races.stalls import OUTSIDE_THREAD
from redlet.races.steps import NO_TASK, Event

__all__ = [
    "IncompleteSearch",
    "NotRepeatable",
    "RaceFound",
    "Report",
    "Step",
    "explore",
    "serializable",
    "step",
]

_STAND_INS = [
    *python_threads.STAND_INS,
    *python_locks.STAND_INS,
    *python_asyncio.STAND_INS,
    *python_random.STAND_INS,
]
_NO_INTERLEAVING = "This needs no interleaving: it happens when the tasks run one after another."
_ONLY_REDIS = (
    "Steps that do not conflict were tried in one order: tasks share data only through Redis and step()."
)
_MOMENTS = "Tasks were held up only until moments at which something was due, or they began to act otherwise."
_LONE = "While the one task had no thread or coroutine beside it, it was held up only for its own timeouts."
_TWINS = "Tasks that are the same function were taken to be interchangeable."


class IncompleteSearch(UserWarning):
    """A search has passed, but has not covered every order."""


class _Finding(NamedTuple):
    last_run: Run
    runs: int
    #: Each with whether it leaves the search incomplete.
    assumptions: dict[str, bool]


def explore(
    *tasks: Function,
    setup: Function | None = None,
    check: Function | None = None,
    faults: Iterable[str] | None = None,
    max_faults: int = 1,
    max_pause: float = 2,
    max_schedules: int = 10_000,
    seconds: float | None = None,
    schedule: str | None = None,
    max_steps: int = 10_000,
    every_order: bool = False,
    **options: Any,
) -> Report:
    """Runs the tasks in every order of commands that can make a difference, each time on a new engine.

    Each task, `setup` and `check` is a function or coroutine function of one argument, a client. A `check` of
    two also gets the tasks' results. `options` are those of `Engine` and of `Client`. In a run, up to
    `max_faults` of `faults` strike, and tasks are held up for up to `max_pause` seconds. The search stops at
    `max_schedules` or after `seconds`. `every_order` skips no order, for tasks that share Python objects.

    Raises `RaceFound` if in some order a task raises, the tasks block for ever or take over `max_steps`
    steps, or `check` raises or returns False. Its `schedule` runs that order alone.
    """
    __tracebackhide__ = True
    for name, count, least in (
        ("max_schedules", max_schedules, 1),
        ("max_steps", max_steps, 1),
        ("max_faults", max_faults, 0),
    ):
        if not isinstance(count, int) or count < least:
            raise ValueError(f"{name} must be a whole number of at least {least}, not {count!r}")
    seconds = math.inf if seconds is None else seconds
    for name, length in ("max_pause", max_pause), ("seconds", seconds):
        if not isinstance(length, Real) or not length >= 0:
            raise ValueError(f"{name} must be a number of seconds, at least 0, not {length!r}")
    scenario = Scenario(tasks, setup, check, Bounds(max_steps, max_pause, faults, max_faults), options)
    replayed = None if schedule is None else Schedule.parse(schedule)
    # The patch comes first, so that it finds redis-py as it is.
    with patch(), closing(scenario), replaced(python_time.stand_ins() + _STAND_INS):
        judge = judge_of(scenario)
        if replayed is None:
            with closing(Progress()) as progress:
                run, runs, assumptions = _search(
                    scenario, judge, every_order, max_schedules, seconds, progress
                )
            run = _shortest(run, judge) if run.failure else run
        else:
            run, runs, assumptions = (
                _replay(scenario, judge, replayed),
                1,
                {"Only the given order was run.": True},
            )
    if run.failure:
        found = schedule or str(Schedule.of(run, with_keys=Trait.NAMES_VARY not in scenario.lessons.traits))
        note = _NO_INTERLEAVING if is_serial(run) else ""
        error = RaceFound(run.failure.reason, scenario.names, steps_of(run.events), found, runs, note)
        raise error from run.failure.error
    gaps = [sentence for sentence, is_gap in assumptions.items() if is_gap]
    if gaps and schedule is None:
        warnings.warn(IncompleteSearch(f"{' '.join(gaps)} Orders that were not tried may fail"), stacklevel=2)
    elif not any(event.commands for event in run.events if event.names or event.effect.alters):
        message = "no task sent a command to explore's engine: a task must use the client that it is given"
        if not scenario.faults:
            warnings.warn(IncompleteSearch(message), stacklevel=2)
    return Report(runs, not gaps, scenario.names, steps_of(run.events) if schedule else [], list(assumptions))


class _Done:
    def __await__(self) -> Generator[None, None, None]:
        yield from ()


def step() -> Awaitable[None]:
    """In a task of `explore`, others may run here, and it conflicts with every step.

    A coroutine awaits it. Outside `explore` it does nothing.
    """
    if actor := current_actor():
        actor.stage.learn(Trait.STARTS_MATTER)
        if actor.worker.is_loop:
            return actor.future_of(Control("step()"))
        actor.do(Control("step()"))
    return _Done()


def _search(
    scenario: Scenario, judge: Judge | None, every_order: bool, limit: int, seconds: float, progress: Progress
) -> _Finding:
    """The search begins again whenever it learns something of the tasks that changes which orders count."""
    if every_order:
        scenario.lessons = scenario.lessons.with_traits(Trait.STARTS_MATTER, Trait.UNEQUAL, Trait.SENDS_TIMES)
    runs = 0
    while True:
        traits = scenario.lessons.traits
        search = Search(every_order or Trait.SHARES_PYTHON in traits, Trait.NAMES_VARY not in traits)
        assumptions = _beliefs(scenario, every_order)
        holds = Holds(lambda order: Run(scenario, Guide(order)).execute(judge))
        try:
            while True:
                run = Run(scenario, search).execute(judge)
                runs += 1
                scenario.runs += 1
                if run.failure:
                    return _Finding(run, runs, assumptions)
                if run.stage.met_lock and Trait.SHARES_PYTHON not in traits:
                    raise Learnt(scenario.lessons.with_traits(Trait.SHARES_PYTHON, Trait.UNEQUAL))
                if python_time.STOPWATCH in run.stage.assumptions and run.shows_a_time():
                    raise Learnt(scenario.lessons.with_traits(Trait.SENDS_TIMES))
                assumptions |= run.stage.assumptions
                search.learn(run.events)
                if runs == 1:
                    # Later runs repeat only the beginnings of earlier ones.
                    search.learn(Run(scenario, search).execute(None).events)
                if Trait.TIMED in traits and search.has_points_for(run.events):
                    for depth, move in holds.moves_for(run):
                        search.add(depth, move)
                    assumptions |= holds.assumptions
                if not search.move_on():
                    return _Finding(run, runs, assumptions)
                cause = (
                    (runs >= limit and f"at max_schedules={limit}")
                    or (progress.seconds >= seconds and f"after seconds={seconds:g}")
                    or (search.seems_endless and "as a loop has endless orders")
                )
                if cause:
                    return _Finding(run, runs, assumptions | {f"explore stopped {cause}.": True})
                progress.show(runs, search.waiting + 1)
        except Failed as failed:
            return _Finding(failed.run, runs + 1, assumptions)
        except Learnt as learnt:
            scenario.lessons = learnt.lessons
        except Diverged as diverged:
            if OUTSIDE_THREAD in assumptions:
                # It keeps its own pace, so no order can be run twice.
                return _Finding(run, runs, assumptions)
            if Trait.NAMES_VARY in traits or not diverged.only_in_keys:
                raise _not_repeatable(scenario, diverged.before, diverged.now) from None
            scenario.lessons = scenario.lessons.with_traits(Trait.NAMES_VARY)


def _beliefs(scenario: Scenario, every_order: bool) -> dict[str, bool]:
    traits, beliefs = scenario.lessons.traits, []
    if not (every_order or Trait.SHARES_PYTHON in traits):
        beliefs.append(_ONLY_REDIS)
    if Trait.UNEQUAL not in traits and len(set(scenario.kinds)) < len(scenario.kinds):
        beliefs.append(_TWINS)
    if Trait.TIMED in traits:
        beliefs += [_MOMENTS] + [_LONE] * (len(scenario.tasks) == 1)
    return dict.fromkeys(beliefs, False)


def _shortest(run: Run, judge: Judge | None) -> Run:
    scenario = run.scenario
    if run.failure and run.failure.kind in ("hanging", "endless"):
        return run

    def attempt(order: list[str]) -> Run | None:
        try:
            return Run(scenario, Guide(order)).execute(judge)
        except Learnt:
            return None

    again = attempt(order_of(run.events))
    if again and Schedule.of(again, with_keys=True) != Schedule.of(run, with_keys=True):
        scenario.lessons = scenario.lessons.with_traits(Trait.NAMES_VARY)
        for before, now in zip(run.events, [*again.events, None], strict=False):
            if now is None or (before.move, before.names) != (now.move, now.names):
                raise _not_repeatable(scenario, before, now) from (run.failure and run.failure.error)
    return shortened(run, attempt)


def _replay(scenario: Scenario, judge: Judge | None, schedule: Schedule) -> Run:
    scenario.lessons = schedule.lessons.with_traits(Trait.UNEQUAL)
    foreign = ValueError(
        f"the schedule {str(schedule)!r} is from another scenario: these tasks, with these faults, do not "
        "send the commands that it was made from. Leave it out to search again"
    )
    try:
        run = Run(scenario, Guide(schedule.order)).execute(judge)
    except Learnt:
        raise foreign from None
    if schedule not in (Schedule.of(run, with_keys=True), Schedule.of(run, with_keys=False)):
        raise foreign
    return run


def _not_repeatable(scenario: Scenario, before: Event, now: Event | None) -> NotRepeatable:
    def described(event: Event | None) -> str:
        if event is None or not event.commands:
            return "nothing"
        shown = step_of(event)
        return "; ".join(shown.commands) + (f" ({shown.source})" if shown.source else "")

    who = "a task" if before.task == NO_TASK else scenario.names[before.task]
    return NotRepeatable(
        f"{who} is not repeatable: at the same point of the same order it sent first {described(before)} and "
        f"then {described(now)}. What a task does must follow from its replies alone. Seed any randomness "
        "and reset any Python state in setup"
    )
