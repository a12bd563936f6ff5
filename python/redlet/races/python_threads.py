"""Makes actors of the threads that a task starts, and steps of the ways in which they wait for each other.

Events, queues, semaphores, barriers and futures are all built on `threading.Condition`. For plain locks
see `python_locks`.
"""

from __future__ import annotations

import asyncio
import contextvars
import sys
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, _base
from contextlib import suppress
from functools import partial, wraps
from typing import Any, TypeVar

import redis
import redis.asyncio

from redlet.races import frames
from redlet.races.actors import Actor, current_actor
from redlet.races.effects import NOTHING, Effect
from redlet.races.lessons import Trait
from redlet.races.replacing import StandIn
from redlet.races.requests import Look, Request, Wait
from redlet.races.threads import Worker, unscheduled

# The attributes in which a thread keeps its actor, and an executor its jobs.
_ACTOR, _JOBS = "_redlet_actor", "_redlet_jobs"
_Value = TypeVar("_Value")
_ENDING_A_JOB = Effect.writing("jobs")


def _thread_actor() -> Actor | None:
    """The actor, if it can wait for a turn without stopping an event loop."""
    actor = current_actor()
    return actor if actor and asyncio._get_running_loop() is None else None


def _in_actors(find: Callable[[], Actor | None], stand_in: Callable[..., Any]) -> Callable[[Any], Any]:
    """`stand_in` gets the actor and the real method before its own arguments."""

    def make(real: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(real)
        def method(*args: Any, **kwargs: Any) -> Any:
            actor = find()
            return stand_in(actor, real, *args, **kwargs) if actor else real(*args, **kwargs)

        return method

    return make


def _spawn(parent: Actor, body: Callable[[], object], first: Request, thread: Any = None) -> Actor:
    def live() -> None:
        try:
            with suppress(SystemExit):
                body()
        except BaseException as error:
            stage.finish(child, error)
        else:
            stage.finish(child)

    stage = parent.stage
    worker = stage.hire(live, thread)
    child = stage.spawn(parent, worker, is_daemon=bool(thread and thread.daemon))
    worker.find_actor = lambda: child
    child.post(first)
    return child


# Threads.


def _start(actor: Actor, real: Any, thread: threading.Thread) -> None:
    if thread.ident is None and not thread.name.startswith("redlet-"):
        child = vars(thread)[_ACTOR] = _spawn(actor, thread.run, Request(), thread)
        vars(thread)["run"] = child.worker.live_in_turn
    with unscheduled():
        real(thread)


def _child(actor: Actor, thread: threading.Thread) -> Actor | None:
    child = vars(thread).get(_ACTOR)
    return child if child and child is not actor and child.stage is actor.stage else None


def _join(actor: Actor, real: Any, thread: threading.Thread, timeout: float | None = None) -> None:
    if child := _child(actor, thread):
        actor.join(child, timeout and max(timeout, 0))
    else:
        with unscheduled():
            real(thread, timeout)


def _is_alive(actor: Actor, real: Any, thread: threading.Thread) -> bool:
    if child := _child(actor, thread):
        actor.do(Look(Effect.reading(actor.stage.name_of(child))))
        return not child.is_over
    return bool(real(thread))


# Conditions.


def _using(actor: Actor, *conditions: Any) -> Effect:
    """A queue's conditions share one lock."""
    return Effect.writing(*(actor.stage.name_of(each._lock) for each in conditions))


def _make_condition(actor: Actor, real: Any, condition: Any, *args: Any, **kwargs: Any) -> None:
    real(condition, *args, **kwargs)
    maker = next(each for each in frames.callers(sys._getframe(2)) if frames.module_of(each) != "threading")
    site = maker.f_code, maker.f_lineno
    actor.conditions[site] += 1
    actor.stage.name_of(condition._lock, (actor.name, site, actor.conditions[site]))


def _enter(actor: Actor, real: Any, condition: threading.Condition) -> Any:
    outside = (each for each in frames.callers(sys._getframe(2)) if frames.module_of(each) != "threading")
    caller = next((each for each in outside if frames.module_of(each) != "queue"), None)
    if caller and frames.is_users(caller) and not actor.worker.is_abandoned:
        actor.stage.locks.uses_of(vars(condition)["_lock"]).actors.add(actor.name)
        actor.do_or_touch(Look(_using(actor, condition)))
    elif not (caller and frames.module_of(caller).startswith(("redis", "valkey"))):
        # A library may be holding a lock of its own, so others do not run here.
        actor.stage.touch(_using(actor, condition))
    return real(condition)


def _wait(actor: Actor, real: Any, condition: Any, timeout: float | None = None) -> bool:
    if not condition._is_owned():
        return bool(real(condition, timeout))
    waiter = threading.Lock()
    waiter.acquire()
    condition._waiters.append(waiter)
    held = condition._release_save()
    try:
        actor.do(Wait(lambda: not waiter.locked(), timeout and max(timeout, 0), _using(actor, condition)))
        return not waiter.locked()
    finally:
        condition._acquire_restore(held)
        with suppress(ValueError):
            condition._waiters.remove(waiter)


def _notify(actor: Actor, real: Any, condition: Any, n: int = 1) -> None:
    if condition._waiters or frames.is_users(sys._getframe(2)):
        actor.stage.touch(_using(actor, condition))
    real(condition, n)


def _is_set(actor: Actor, real: Any, event: Any) -> bool:
    if frames.is_users(sys._getframe(2)) and not actor.worker.is_abandoned:
        actor.do_or_touch(Look(Effect.reading(actor.stage.name_of(event._cond._lock))))
    return bool(real(event))


# Executors. Each job is an actor of its own, which is far fewer steps than a pool's queue would take.


class Job(Future[Any]):
    actor: Actor

    def result(self, timeout: float | None = None) -> Any:
        return self._wait(super().result, timeout)

    def exception(self, timeout: float | None = None) -> BaseException | None:
        return self._wait(super().exception, timeout)

    def cancel(self) -> bool:
        self._look(Effect.writing)
        return super().cancel()

    def running(self) -> bool:
        self._look(Effect.reading)
        return super().running()

    def done(self) -> bool:
        self._look(Effect.reading)
        return super().done()

    def _look(self, effect: Callable[[Hashable], Effect]) -> None:
        if (actor := current_actor()) and not actor.worker.is_abandoned:
            actor.do_or_touch(Look(effect(actor.stage.name_of(vars(self._condition)["_lock"]))))

    def _wait(self, outcome: Callable[[float | None], _Value], timeout: float | None) -> _Value:
        waiter = _thread_actor()
        if waiter and _ends_with(waiter, self):
            if timeout is not None or self.actor not in waiter.joined:
                waiter.join(self.actor, timeout and max(timeout, 0))
        elif waiter and waiter.stage is self.actor.stage:
            return outcome(timeout)
        with unscheduled():
            return outcome(0)


def _ends_with(waiter: Actor, future: Future[Any]) -> bool:
    """Whether to wait for it is to wait for another actor's end. Callbacks go on after it is done."""
    is_job = isinstance(future, Job) and future.actor is not waiter and future.actor.stage is waiter.stage
    return is_job and not vars(future)["_done_callbacks"]


def _jobs_of(actor: Actor, executor: Any) -> list[Job]:
    jobs: list[Job] = vars(executor).setdefault(_JOBS, [])
    jobs[:] = [job for job in jobs if job.actor.stage is actor.stage]
    return jobs


def _initialize(executor: Any) -> None:
    if hasattr(executor, "_create_worker_context"):  # Since Python 3.14.
        executor._create_worker_context().initialize()
    elif executor and executor._initializer:
        executor._initializer(*executor._initargs)


def start_job(actor: Actor, executor: ThreadPoolExecutor | None, call: Callable[[], Any]) -> Job:
    if executor and executor._shutdown:
        raise RuntimeError("cannot schedule new futures after shutdown")
    stage, job, jobs = actor.stage, Job(), _jobs_of(actor, executor) if executor else []
    earlier, room = list(jobs), executor._max_workers if executor else 1
    if len(earlier) >= room:
        stage.learn(Trait.JOBS_COMPETE)
    effect = _ENDING_A_JOB if executor and stage.knows(Trait.JOBS_COMPETE) else NOTHING

    is_new_thread = len(earlier) < room

    def free_worker() -> Worker | None:
        return next((each.actor.worker for each in earlier if each.actor.worker.has_thread_to_pass_on), None)

    def work() -> None:
        if job.set_running_or_notify_cancel():
            try:
                if is_new_thread:
                    _initialize(executor)
                result = call()
            except BaseException as error:
                if job.actor.is_killed or job.actor.worker.is_abandoned:
                    raise
                job.set_exception(error)
            else:
                job.set_result(result)
        stage.touch(effect)

    stage.touch(effect)
    has_room = Wait(lambda: sum(not each.actor.is_over for each in earlier) < room, None)
    job.actor = _spawn(actor, partial(contextvars.Context().run, work), has_room)
    job.actor.worker.passes_thread_on = effect is _ENDING_A_JOB
    if not is_new_thread and stage.knows(Trait.JOBS_COMPETE):
        job.actor.worker.find_predecessor = free_worker
    jobs.append(job)
    return job


def _submit(actor: Actor, real: Any, executor: Any, function: Any, /, *args: Any, **kwargs: Any) -> Job:
    return start_job(actor, executor, partial(function, *args, **kwargs))


def _shutdown(
    actor: Actor, real: Any, executor: Any, wait: bool = True, *, cancel_futures: bool = False
) -> None:
    jobs = list(_jobs_of(actor, executor))
    for job in jobs if cancel_futures else ():
        job.cancel()
    for job in jobs if wait else ():
        actor.join(job.actor, None)
    with unscheduled():
        real(executor, wait, cancel_futures=cancel_futures)


def _look_at_futures(actor: Actor, real: Any, locks: Any) -> None:
    """As `wait` and `as_completed` begin."""
    given, futures = sys._getframe(2).f_locals, locks.futures
    needs_all = len(futures) == 1 or given.get("return_when") == _base.ALL_COMPLETED
    if needs_all and given.get("timeout", 0) is None and all(_ends_with(actor, each) for each in futures):
        # It cannot show which of them had ended before.
        for job in sorted(futures, key=lambda job: job.actor.name):
            actor.join(job.actor, None)
    else:
        actor.do(Request(_using(actor, *(future._condition for future in futures))))
    real(locks)


# Pools of connections, which only matter if they can run out.


def _use_pool(actor: Actor, real: Any, pool: Any, *args: Any, **kwargs: Any) -> Any:
    if pool.max_connections < 2 * actor.stage.actor_count:
        effect = Effect.writing(actor.stage.name_of(pool))
        # Any later step may be the one that gives the connection back.
        actor.uses = actor.uses.joined(effect)
        actor.do_or_touch(Request(effect))
    return real(pool, *args, **kwargs)


_POOLS = (
    *(redis.ConnectionPool, redis.BlockingConnectionPool),
    *(redis.asyncio.ConnectionPool, redis.asyncio.BlockingConnectionPool),
)
STAND_INS = [
    StandIn(threading.Thread, "start", _in_actors(_thread_actor, _start)),
    StandIn(threading.Thread, "join", _in_actors(_thread_actor, _join)),
    StandIn(threading.Thread, "is_alive", _in_actors(_thread_actor, _is_alive)),
    StandIn(threading.Condition, "__init__", _in_actors(current_actor, _make_condition)),
    StandIn(threading.Condition, "__enter__", _in_actors(current_actor, _enter)),
    StandIn(threading.Condition, "wait", _in_actors(_thread_actor, _wait)),
    StandIn(threading.Condition, "notify", _in_actors(current_actor, _notify)),
    StandIn(threading.Event, "is_set", _in_actors(current_actor, _is_set)),
    StandIn(ThreadPoolExecutor, "submit", _in_actors(_thread_actor, _submit)),
    StandIn(ThreadPoolExecutor, "shutdown", _in_actors(_thread_actor, _shutdown)),
    StandIn(_base._AcquireFutures, "__enter__", _in_actors(_thread_actor, _look_at_futures)),
    *(StandIn(pool, "get_connection", _in_actors(current_actor, _use_pool)) for pool in _POOLS),
]
