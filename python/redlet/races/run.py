"""One run: a new engine, setup, the tasks in the order that a chooser picks, and check."""

from __future__ import annotations

import contextvars
import gc
import re
from collections.abc import Callable, Sequence
from typing import Any

from redlet.races import variables
from redlet.races.actors import Actor
from redlet.races.cast import Cast
from redlet.races.engine import GatedEngine
from redlet.races.faults import Faults
from redlet.races.lessons import Learnt, Trait
from redlet.races.python_time import current_timeline
from redlet.races.record import Rules
from redlet.races.scenario import NotAwaited, Scenario
from redlet.races.scheduler import Scheduler
from redlet.races.steps import Chooser, Event, Failure
from redlet.races.threads import Worker
from redlet.races.timeline import Timeline
from redlet.races.tracer import Tracer
from redlet.topology import Cluster, ReplicaSet


class Run:
    def __init__(self, scenario: Scenario, chooser: Chooser, one_by_one: Sequence[int] | None = None) -> None:
        self.scenario, self._chooser, self._one_by_one = scenario, chooser, one_by_one
        self.engine = engine = GatedEngine(**scenario.engine_options)
        if scenario.group_options:
            engine.is_cluster = "shards" in scenario.group_options
            kind = Cluster if engine.is_cluster else ReplicaSet
            engine.group = kind(**scenario.group_options, **scenario.engine_options)
        is_lone = len(scenario.tasks) == 1
        engine.timeline = Timeline(engine._servers(), scenario.start, scenario.bounds.max_pause, is_lone)
        engine.cleanup = []
        self.results: list[Any] = [None] * len(scenario.tasks)
        self.failure: Failure | None = None
        self.stage: Cast
        self._loop: Worker | None = None

    @property
    def events(self) -> list[Event]:
        return self.stage.events

    def execute(self, judge: Judge | None) -> Run:
        """Raises `Learnt` if the run has shown that the scenario's lessons fall short."""
        contextvars.copy_context().run(self._execute, judge)
        return self

    def shows_a_time(self) -> bool:
        """Whether a command or a result has a number that begins as a time of this run does."""
        ends = self.engine.timeline.start, self.engine.timeline.read(is_unique=False)
        time = re.compile(rb"(?<![\da-f-])(%.6b|%.6b)\d{4}" % tuple(b"%d" % end for end in ends))
        commands = (each for event in self.events for each in event.commands if isinstance(each, list))
        texts = [*map(b" ".join, commands), *variables.masked_in(self.results)]
        return any(map(time.search, texts))

    def _execute(self, judge: Judge | None) -> None:
        current_timeline.set(self.engine.timeline)
        self.scenario.entrance.lead_to(self.engine)
        try:
            if self.scenario.setup:
                self.scenario.setup.complete(self.engine)
            self._run_tasks()
            if judge and not self.failure:
                self._judge(judge)
            if not self.failure:
                self.stage.dismiss()
        finally:
            while self.engine.cleanup:
                self.engine.cleanup.pop()()

    def _run_tasks(self) -> None:
        scenario, engine = self.scenario, self.engine
        tracer, bounds = Tracer(engine._servers(), engine._primaries), scenario.bounds
        rules = Rules(
            scenario.names,
            scenario.kinds,
            bounds.max_steps,
            scenario.lessons,
            scenario.runs < 2,
            self._one_by_one,
            scenario.spares,
            scenario.tokens,
        )
        faults = Faults(scenario.faults, bounds.max_faults, engine.timeline, tracer, engine.group)
        self.stage = engine.stage = Cast(rules, engine.timeline, tracer)
        for index in range(len(scenario.tasks)) if self._one_by_one is None else self._one_by_one:
            self._add_task(index)
        # The collector closes connections, and at a different moment in each run.
        if gc.isenabled():
            gc.disable()
            engine.cleanup.append(gc.enable)
        try:
            Scheduler(self.stage, self._chooser, faults).run()
            self._has_deadlines = tracer.next_expiry() is not None
        finally:
            engine.stage = None
            tracer.stop()
        if self.stage.stop:
            raise self.stage.stop
        self.failure = self.stage.failure
        for task in self.stage.crashed:
            self.results[task] = None

    def _loop_worker(self) -> Worker:
        if self._loop is None:
            worker: Worker = self.stage.hire(lambda: self.scenario.loop.serve(worker))
            self._loop, worker.is_loop = worker, True
        return self._loop

    def _add_task(self, index: int) -> None:
        actor: Actor
        if self.scenario.tasks[index].is_async:
            loop, loop_worker = self.scenario.loop, self._loop_worker()
            actor = self.stage.add_task(index, loop_worker, lambda: loop.start(actor, self._await(actor)))
        else:
            actor = self.stage.add_task(index, self.stage.hire(lambda: self._call(actor)), None)
            actor.worker.find_actor = lambda: actor

    def _call(self, actor: Actor) -> None:
        try:
            self.results[actor.task] = self.scenario.tasks[actor.task].call(self.engine)
        except NotAwaited as error:
            self.stage.stop = error
        except BaseException as error:
            self.stage.finish(actor, error)
        else:
            self.stage.finish(actor)

    async def _await(self, actor: Actor) -> None:
        try:
            self.results[actor.task] = await self.scenario.tasks[actor.task].call(self.engine)
        except BaseException as error:
            self.stage.finish(actor, error)
        else:
            self.stage.finish(actor)

    def _judge(self, judge: Judge) -> None:
        timeline = self.engine.timeline
        before = timeline.read(is_unique=False)
        self.failure = judge(self)
        sees_time = self._has_deadlines or timeline.read(is_unique=False) != before
        if self.stage.has_ignored_sleep and sees_time:
            raise Learnt(self.scenario.lessons.with_traits(Trait.TIMED))


#: Says what is wrong with a run whose tasks have ended.
Judge = Callable[[Run], Failure | None]
