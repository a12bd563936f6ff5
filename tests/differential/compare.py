"""Finds where two plays of a case differ, and writes that as a transcript."""

import re
from collections import defaultdict
from itertools import zip_longest
from typing import NamedTuple

from support.replay import quoted

from .cases import LISTENERS
from .catalog import name_of
from .player import STILL_BLOCKED
from .replies import kind
from .unrepeatable import relayed, repeatable, repeatable_pushes
from .wire import Many, is_error, show


class Difference(NamedTuple):
    position: int  # among the exchanges
    name: str
    want: object
    got: object

    @property
    def signature(self):
        """What differences with the same cause are likely to share."""
        return (self.name, outline(self.want), outline(self.got))


def outline(reply):
    if is_error(reply):
        return re.sub(r"'.*'|\d+|script: .*", "", reply)[:70]
    if isinstance(reply, Many) and reply.items[:1] == [b"pmessage"]:
        channel, message = reply.items[2:]
        return channel.partition(b":")[2] if b"event@" in channel else message.partition(b"|")[0]
    return kind(reply)


def differences(case, wanted, gotten):
    queues = defaultdict(list)
    for position, (want, got) in enumerate(zip(wanted, gotten, strict=True)):
        connection, words = case.steps[want.index]
        queued = queues[connection]
        if want.frames == ["+QUEUED"]:
            queued.append(words)
        elif want.frames == ["+OK"] and words[0] == "MULTI":
            queued.clear()
        if want.frames == got.frames:
            continue
        sides = []
        for frames in (want.frames, got.frames):
            replies, pushes = repeatable_pushes(frames) if connection in LISTENERS else (frames, None)
            replies = replies[:-1] + [repeatable(last, words, case.compact, queued) for last in replies[-1:]]
            sides.append((replies, pushes))
        if sides[0] != sides[1]:
            yield Difference(position, name_of(relayed(words)), *first_unequal(want.frames, got.frames))


def first_unequal(wanted, gotten):
    """The first frames that differ. Of one that is missing or extra, the other side has "nothing"."""
    want, got = next((a, b) for a, b in zip_longest(wanted, gotten, fillvalue="nothing") if a != b)
    if len(wanted) == len(gotten):
        return want, got
    return (want, "nothing") if len(wanted) > len(gotten) else ("nothing", got)


def spelled(word):
    return word if re.fullmatch(r"[!#-&(-~]+", word) else quoted(word.encode("latin-1"))


def transcript(case, wanted, difference):
    """A case for the replay tool, with the real server's replies and a comment on the other's."""
    lines = [f"== {difference.name} differs"]
    for position, (index, frames, late) in enumerate(wanted):
        connection, words = case.steps[index]
        command = " ".join(map(spelled, words))
        if frames[:1] == [STILL_BLOCKED]:
            lines.append(f"# {connection} is still blocked; its timeout gives {show(frames[1])}")
        elif len(frames) == 1 and not late:
            lines += [f"{connection}> {command}", show(frames[0])]
        else:
            lines += [] if late else [f"{connection}>> {command}"]
            lines += [line for frame in frames for line in (f"{connection}<", show(frame))]
        if position == difference.position:
            lines += [f"# want {show(difference.want)}"] * (len(frames) > 1)
            lines.append(f"# got {show(difference.got)}")
    return "\n".join(lines)
