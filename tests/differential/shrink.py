"""Cuts a failing case down to the steps and arguments that matter."""

from . import limits
from .catalog import name_of
from .unrepeatable import relayed


def without_steps(steps, fails):
    size = len(steps) // 2
    while size:
        end = len(steps)
        while end > 0:
            shorter = steps[: max(end - size, 0)] + steps[end:]
            if shorter and fails(shorter):
                steps = shorter
            end -= size
        size //= 2
    return steps


def simpler(step):
    words = step.words
    if relayed(words) != words:
        yield step._replace(words=relayed(words))
    if step.connection in ("b", "c", "i"):
        yield step._replace(connection="")
    first = len(words) - len(relayed(words)) + name_of(relayed(words)).count("|") + 2
    spare = len(words) - first
    for size in (spare // 12 * 6, spare // 24 * 6, 3, 2, 1):
        for start in range(len(words) - size, first - 1, -size)[:12] if size > 0 else ():
            shorter = words[:start] + words[start + size :]
            if limits.allows(name_of(relayed(shorter)), relayed(shorter)):
                yield step._replace(words=shorter)


def shrink(steps, fails):
    steps = without_steps(steps, fails)
    for at in range(len(steps) if len(steps) < 20 else 0):
        while found := next(
            (s for s in simpler(steps[at]) if fails([*steps[:at], s, *steps[at + 1 :]])), None
        ):
            steps = [*steps[:at], found, *steps[at + 1 :]]
    return without_steps(steps, fails)
