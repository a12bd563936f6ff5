"""Tasks that are the same function are alike until one writes, if they read at the same times."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from redlet.races import variables
from redlet.races.actors import Actor
from redlet.races.lessons import Trait
from redlet.races.record import Record
from redlet.races.requests import Request, Send
from redlet.races.steps import Event, Twin


class Twins:
    def __init__(self, record: Record, actors: Mapping[str, Actor]) -> None:
        self._record, self._actors, self._kinds = record, actors, record.rules.kinds
        self._are_any = not record.knows(Trait.UNEQUAL) and len(set(self._kinds)) < len(self._kinds)
        self._beginnings: dict[int, Hashable] = {}
        #: How many steps have changed anything.
        self._changes = 0

    def among(self, ready: list[Actor]) -> dict[str, Twin]:
        twins: dict[str, Twin] = {}
        if self._are_any:
            firsts: dict[Hashable, Actor] = {}
            events = self._record.events
            last = self._actors.get(events[-1].actor) if events else None
            for actor in [last, *ready] if last in ready else ready:
                if actor and actor.parent is None and actor.reading_history is not None:
                    first = firsts.setdefault((self._kinds[actor.task], actor.reading_history), actor)
                    if first is not actor:
                        steps = [each.first_step for each in (first, actor) if each.first_step is not None]
                        twins[actor.name] = Twin(first.name, min(steps, default=None))
        return twins

    def compare_beginning(self, actor: Actor, request: Request) -> None:
        """Equal tasks may each have taken something of their own, such as a number, as they began."""
        if self._are_any and not actor.parent and actor.last_step is None:
            beginning = variables.state().values, isinstance(request, Send) and request.question
            if self._beginnings.setdefault(self._kinds[actor.task], beginning) != beginning:
                self._record.learn(Trait.UNEQUAL)

    def note_try(self, actor: Actor) -> None:
        """Takes in a poll's try while time passes, which is no step. It is later than any step before."""
        if self._are_any and actor.reading_history is not None:
            actor.reading_history = *actor.reading_history, -1 - self._changes

    def note_step(self, event: Event) -> None:
        """Takes in a step that is over."""
        if not self._are_any:
            return
        is_change = bool(event.effect.alters) or event.move != event.actor
        if (actor := self._actors.get(event.actor)) and actor.reading_history is not None:
            actor.reading_history = None if is_change else (*actor.reading_history, self._changes)
        self._changes += is_change
