"""`explore`, which runs tasks in every order of commands that can make a difference."""

from __future__ import annotations

import warnings
from contextlib import closing
from typing import Any

from redlet.races.effects import KeyBits
from redlet.races.polling import PollFound
from redlet.races.pretended_time import pretended_time
from redlet.races.report import RaceFound, Report, Step, step_of, steps_of
from redlet.races.run import Run
from redlet.races.scenario import Function, Scenario
from redlet.races.schedules import Guide, Schedule, order_of, shortened
from redlet.races.search import Diverged, Search
from redlet.races.steps import TIME, Event

__all__ = ["IncompleteSearch", "NotRepeatable", "RaceFound", "Report", "Step", "explore"]


class NotRepeatable(RuntimeError):
    """A task did something else when it was run again in the same order."""


class IncompleteSearch(UserWarning):
    """A search has passed, but has not covered every order."""


def explore(
    *tasks: Function,
    setup: Function | None = None,
    check: Function | None = None,
    max_schedules: int = 10_000,
    schedule: str | None = None,
    max_steps: int = 10_000,
    every_order: bool = False,
    **options: Any,
) -> Report:
    """Runs the tasks in every order of commands that can make a difference, each time on a new engine.

    Each task, `setup` and `check` is a function or coroutine function of one argument, a client. `options`
    are those of `Engine` and of `Client`. `every_order` skips no order, for tasks that share Python objects.

    Raises `RaceFound` if in some order a task raises, the tasks block for ever or take over `max_steps`
    steps, or `check` raises or returns False. Its `schedule` runs that order alone.
    """
    __tracebackhide__ = True
    for name, limit in ("max_schedules", max_schedules), ("max_steps", max_steps):
        if not isinstance(limit, int) or limit < 1:
            raise ValueError(f"{name} must be a whole number of at least 1, not {limit!r}")
    with closing(Scenario(tasks, setup, check, max_steps, options)) as scenario, pretended_time():
        if schedule is None:
            run, count, complete = _search(scenario, max_schedules, every_order)
            run = _shortest(run) if run.failure else run
        else:
            run, count, complete = _replay(scenario, Schedule.parse(schedule)), 1, False
    if run.failure:
        found = schedule or str(Schedule.of(run, with_keys=not scenario.key_bits.merged))
        error = RaceFound(run.failure.reason, scenario.names, steps_of(run.events), found, count)
        raise error from run.failure.error
    if schedule is None and not complete:
        cause = (
            f"at max_schedules={max_schedules}" if count >= max_schedules else "as a loop has endless orders"
        )
        message = f"explore stopped {cause}; orders that it has not tried may fail"
        warnings.warn(IncompleteSearch(message), stacklevel=2)
    elif not any(event.names for event in run.events):
        message = "no task sent a command to explore's engine: a task must use the client that it is given"
        warnings.warn(IncompleteSearch(message), stacklevel=2)
    return Report(count, complete, scenario.names, steps_of(run.events) if schedule else [])


def _search(scenario: Scenario, limit: int, every_order: bool) -> tuple[Run, int, bool]:
    """Returns the last run, the number of runs, and whether they cover every order.

    The search begins again whenever it learns something of the tasks that changes which orders count.
    """
    search, count = Search(every_order), 0
    while True:
        try:
            run = Run(scenario, search).execute()
            count += 1
            if run.failure:
                return run, count, False
            if run.met_lock and not scenario.shares_locks:
                scenario.shares_locks = every_order = True
                search = Search(every_order)
                continue
            search.learn(run.events)
            if count == 1:
                # Later runs repeat only the beginnings of earlier ones.
                search.learn(Run(scenario, search).execute(with_check=False).events)
        except PollFound as found:
            scenario.polls |= found.sites
            search = Search(every_order)
            continue
        except Diverged as diverged:
            if scenario.key_bits.merged or not diverged.only_in_keys:
                raise _not_repeatable(scenario, diverged.before, diverged.now) from None
            # Keys have new names each time, so a name says nothing about which steps conflict.
            scenario.key_bits, search = KeyBits(merged=True), Search(every_order)
            continue
        if (complete := not search.move_on()) or count >= limit or search.seems_endless:
            return run, count, complete


def _shortest(run: Run) -> Run:
    scenario = run.scenario
    if run.failure and run.failure.kind in ("hanging", "endless"):
        return run

    def attempt(order: list[int]) -> Run | None:
        try:
            return Run(scenario, Guide(order)).execute()
        except PollFound:
            return None

    again = attempt(order_of(run.events))
    if again and Schedule.of(again, with_keys=True) != Schedule.of(run, with_keys=True):
        scenario.key_bits = KeyBits(merged=True)
        for before, now in zip(run.events, [*again.events, None], strict=False):
            if now is None or (before.task, before.names) != (now.task, now.names):
                raise _not_repeatable(scenario, before, now) from (run.failure and run.failure.error)
    return shortened(run, attempt)


def _replay(scenario: Scenario, schedule: Schedule) -> Run:
    scenario.polls, scenario.shares_locks = schedule.polls, schedule.shares_locks
    foreign = ValueError(
        f"the schedule {str(schedule)!r} is from another scenario: these tasks do not send the commands that "
        "it was made from. Leave it out to search again"
    )
    if any(task not in range(len(scenario.tasks)) for task in schedule.order):
        raise foreign
    try:
        run = Run(scenario, Guide(schedule.order)).execute()
    except PollFound:
        raise foreign from None
    if schedule not in (Schedule.of(run, with_keys=True), Schedule.of(run, with_keys=False)):
        raise foreign
    return run


def _not_repeatable(scenario: Scenario, before: Event, now: Event | None) -> NotRepeatable:
    def described(event: Event | None) -> str:
        if event is None or not event.commands:
            return "nothing"
        step = step_of(event)
        return "; ".join(step.commands) + (f" ({step.source})" if step.source else "")

    who = "a task" if before.task == TIME else scenario.names[before.task]
    return NotRepeatable(
        f"{who} is not repeatable: at the same point of the same order it sent first {described(before)} and "
        f"then {described(now)}. What a task does must follow from its replies alone. Seed any randomness "
        "and reset any Python state in setup"
    )
