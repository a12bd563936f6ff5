"""The tries of polls in one run: which are skipped until something changes, and when the others are made."""

from __future__ import annotations

from collections.abc import Iterable

from redlet.races.actors import Actor
from redlet.races.effects import NOTHING
from redlet.races.lessons import Learnt, Lessons, Poll, Trait
from redlet.races.polling import Found, Retry, disturbs
from redlet.races.record import Record
from redlet.races.requests import Request
from redlet.races.timeline import microseconds

# After max_steps tries in vain a poll's sleeps grow, to outlast any timeout: by 80 million times in all.
GROWING_TRIES = 100
_GROWTH = 1.2

_HURRIED = "A loop made more than max_steps tries in vain, and its sleeps were then lengthened."
_PURE = "The tries of a poll were skipped while neither its variables nor what it reads had changed."


def growth(tries: int) -> float:
    return _GROWTH ** min(tries, GROWING_TRIES)


class Retries:
    def __init__(self, record: Record) -> None:
        self._record = record
        #: Whether any try has been known to be in vain.
        self.are_any = False

    def consider(self, actor: Actor, request: Request) -> None:
        record = self._record
        verdict = actor.polling.consider(request.question, request.commands, record.history)
        if verdict is None:
            return
        self.are_any = True
        if isinstance(verdict, Retry) and verdict.kind is not Poll.COUNTING:
            actor.untold = NOTHING
        if isinstance(verdict, Found):
            record.stop = record.stop or Learnt(self._lessons_with(verdict, actor))
        elif verdict.kind is Poll.PURE:
            request.retry, request.is_parked = verdict, True
            record.assume(_PURE, is_gap=False)
        else:
            record.learn(Trait.TIMED)
            request.retry = verdict
            now = record.timeline.now
            wait = max(request.not_before - now, microseconds(verdict.seconds))
            if (excess := record.idle_tries - record.rules.max_steps) > 0:
                record.assume(_HURRIED, is_gap=True)
                wait = microseconds(wait / 1e6 * growth(excess))
            request.not_before = now + wait

    def _lessons_with(self, poll: Found, actor: Actor) -> Lessons:
        """A loop with tokens must be found twice, to see that they are new in each run."""
        record = self._record
        lessons, earlier = record.rules.lessons, record.rules.tokens.get(poll.sites)
        if poll.tokens and not (actor.has_drawn or record.knows(Trait.LITERAL)):
            record.rules.tokens[poll.sites] = poll.tokens
            if earlier is None:
                return lessons
            if earlier & poll.tokens:
                return lessons.with_traits(Trait.LITERAL)
        return lessons.with_polls(poll.sites, poll.kind)

    def unpark(self, request: Request) -> None:
        """The poll tries again when the sleep that it would now be in is over."""
        if (
            request.is_parked
            and request.period
            and (late := self._record.timeline.now - request.not_before) > 0
        ):
            request.not_before += -(-late // request.period) * request.period
        if not request.is_parked:
            request.retry = None
        request.is_parked = False

    def wake(self, actors: Iterable[Actor]) -> None:
        """Those whose answer the last step may have changed."""
        name, effect = self._record.history[-1]
        if effect.alters:
            for actor in actors:
                for request in actor.requests:
                    if request.retry and actor.name != name and disturbs(effect, request.retry.reads):
                        self.unpark(request)
