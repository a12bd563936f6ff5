"""What limits and rules are made of: tests on a command's words, and looser views of a reply."""

import itertools
import re

from .wire import Many

INTEGER = re.compile(r"#?-?\d+")


def any_between(words, low, high):
    return any(INTEGER.fullmatch(word) and low <= int(word.lstrip("#")) <= high for word in words)


def after(words, *tokens):
    return [word for token, word in itertools.pairwise(words) if token.upper() in tokens]


def is_many(reply):
    return isinstance(reply, Many)


def leaves(reply, change):
    return (
        Many(reply.kind, [leaves(item, change) for item in reply.items]) if is_many(reply) else change(reply)
    )


def kind(reply, *_):
    """Only the RESP type."""
    if isinstance(reply, str):
        return reply if reply.startswith(("nil", "null")) else reply[0]
    return reply.kind if is_many(reply) else type(reply).__name__


def shape(reply, *_):
    """The RESP types and the length of every aggregate."""
    return leaves(reply, kind)


def in_any_order(reply, *_, width=1):
    if not is_many(reply):
        return reply
    width = 2 if reply.kind == "%" else width
    rows = sorted((reply.items[at : at + width] for at in range(0, len(reply.items), width)), key=repr)
    return Many(reply.kind, [item for row in rows for item in row])


def pairs_in_any_order(reply, *_):
    return in_any_order(reply, width=2)


def with_only_kinds_of(*fields):
    """A rule for a reply of names and values."""

    def rule(reply, *_):
        if not is_many(reply):
            return reply
        pairs = zip([None, *reply.items], reply.items, strict=False)
        return Many(reply.kind, [kind(item) if name in fields else item for name, item in pairs])

    return rule
