"""Every reply that two real servers may give differently, and what is still compared of it.

A rule takes the reply, the command's words, and whether the case is compact. Errors are always exact.
"""

import re

from . import families
from .catalog import name_of
from .families.common import FAR_MS, SURELY_A_LIST
from .families.scripts import RELAYS
from .replies import (
    after,
    any_between,
    in_any_order,
    is_many,
    kind,
    leaves,
    pairs_in_any_order,
    shape,
    with_only_kinds_of,
)
from .wire import Many, is_error, show

SLACK_MS = 3000
# The commands of clustering, and the commands and categories of modules.
ELSEWHERE = re.compile(
    rb"(cluster|asking|readonly|readwrite).*|.*\..*|bloom|cuckoo|cms|topk|tdigest|search|json|timeseries"
)


class Near:
    """An integer that depends on the clock."""

    def __init__(self, value, slack):
        self.value, self.slack = value, slack

    def __eq__(self, other):
        return isinstance(other, Near) and abs(self.value - other.value) <= self.slack

    def __str__(self):
        return f":{self.value}"


def flattened(reply, *_):
    return sorted(re.findall(r'"(?:\\.|[^"\\])*"|[^][{}:, ]+|[][{}]', show(reply)))


def without_notes(reply, *_):
    """Key specifications come with remarks in prose. Subcommands come in any order."""
    return flattened(re.sub(r'"notes"[:,] "(?:\\.|[^"\\])*", ', "", show(reply)))


def without_modules(reply, *_):
    """What is left of a list of names when the real server has only the module that is built in."""
    if not is_many(reply):
        return reply
    return in_any_order(Many(reply.kind, [name for name in reply.items if not ELSEWHERE.fullmatch(name)]))


def unless_compact(rule):
    return lambda reply, words, compact: reply if compact else rule(reply, words, compact)


def scanned(reply, words, _compact):
    """Only a scan that covers everything in one step has a repeatable result."""
    name = words[0].lower()
    counts = after(words, "COUNT")[-1:]
    if not is_many(reply) or words[1 if name == "scan" else 2] != "0" or not any_between(counts, 1000, 2**40):
        return kind(reply)
    paired = name in ("hscan", "zscan") and "NOVALUES" not in map(str.upper, words)
    return [reply.items[0], in_any_order(reply.items[1], width=1 + paired)]


def sort_result(reply, words, compact):
    """BY may leave a set unsorted or, with ALPHA, leave ties in the order of a hash table."""
    upper = [word.upper() for word in words]
    if "BY" not in upper or words[1] == SURELY_A_LIST or (compact and "ALPHA" not in upper):
        return reply
    return in_any_order(reply)


def clock(unit_ms, *, absolute):
    def near(value):
        if not isinstance(value, int) or value <= 0 or (absolute and abs(value * unit_ms - FAR_MS) < 10**6):
            return value
        return Near(value, SLACK_MS // unit_ms)

    return lambda reply, *_: leaves(reply, near)


def timed(value):
    return Near(value, SLACK_MS) if isinstance(value, int) and value >= 0 else value


def stream_times(reply, *_):
    """Times in named fields, and in rows of pending entries, where they come second to last."""
    if not is_many(reply):
        return reply
    items = [stream_times(item) for item in reply.items]
    for at, name in enumerate(items[:-1]):
        if name in (b"idle", b"inactive", b"seen-time", b"active-time"):
            items[at + 1] = timed(items[at + 1])
    is_entry = len(items) in (3, 4) and isinstance(items[0], bytes) and re.fullmatch(rb"\d+-\d+", items[0])
    if is_entry and isinstance(items[-1], int):
        items[-2] = timed(items[-2])
    return Many(reply.kind, items)


def as_doubles(reply, *_):
    return leaves(reply, lambda leaf: float(leaf[1:]) if kind(leaf) == "," else leaf)


RULES = {
    "the order of a hash table": {
        "keys sunion sdiff pubsub|channels pubsub|shardchannels": in_any_order,
        "smembers sinter hkeys hvals": unless_compact(in_any_order),
        "hgetall": unless_compact(pairs_in_any_order),
        "config|get": pairs_in_any_order,
        "scan": scanned,
        "hscan sscan zscan": unless_compact(scanned),
        "sort sort_ro": sort_result,
        "function|list command|getkeysandflags": flattened,
    },
    "a random choice": {"randomkey spop srandmember hrandfield zrandmember acl|genpass": shape},
    "the clock": {
        "ttl httl": clock(1000, absolute=False),
        "pttl hpttl": clock(1, absolute=False),
        "expiretime hexpiretime": clock(1000, absolute=True),
        "pexpiretime hpexpiretime": clock(1, absolute=True),
        "xpending xreadgroup xinfo|consumers xinfo|stream": stream_times,
        "time lastsave object|idletime": shape,
    },
    "the server's build, history and memory": {
        "hello": with_only_kinds_of(b"id", b"version", b"modules"),
        "object|refcount": shape,
        "acl|cat": without_modules,
        "client|id client|info client|list info lolwut memory|usage memory|stats memory|doctor "
        "memory|malloc-stats latency|doctor latency|histogram slowlog|get slowlog|len acl|log "
        "module|list command|count command|list role": kind,
    },
    "one value has many valid payloads (tests/rdb sends them both ways)": {"dump function|dump": kind},
    "a known difference: in RESP3 Redis spells out a long double, and redlet the nearest double": {
        "increx": as_doubles,
    },
    "Redis's prose, which redlet does not copy": {
        "command|info": without_notes,
        "command|docs acl|help client|help command|help config|help function|help hotkeys|help latency|help "
        "memory|help module|help object|help pubsub|help script|help slowlog|help "
        "xgroup|help xinfo|help": kind,
    },
    **families.RULES,
}
RULE_BY_NAME = {
    name: rule for rules in RULES.values() for names, rule in rules.items() for name in names.split()
}


def relayed(words):
    """The command that a relay script runs, or else the command itself."""
    return words[3:] if len(words) > 3 and words[1] in RELAYS else words


def repeatable(reply, words, compact, queued=()):
    """The part of a reply that must be equal. `queued` has the commands that an EXEC runs."""
    words = relayed(words)
    name = name_of(words)
    if name == "exec" and is_many(reply) and len(reply.items) == len(queued):
        return [repeatable(item, each, compact) for item, each in zip(reply.items, queued, strict=True)]
    rule = RULE_BY_NAME.get(name)
    return rule(reply, words, compact) if rule and not is_error(reply) and reply != "+QUEUED" else reply


def repeatable_pushes(frames):
    """Patterns that match one message, and the channels of a bare UNSUBSCRIBE, come in hash-table order."""

    def head(frame):
        return frame.items[0] if is_many(frame) and frame.items and isinstance(frame.items[0], bytes) else b""

    leaving = [
        frame for frame in frames if head(frame).endswith(b"unsubscribe") and kind(frame.items[-1]) == "int"
    ]
    matches = [frame for frame in frames if head(frame) == b"pmessage"]
    invalidations = [frame for frame in frames if head(frame) == b"invalidate"]
    others = [
        frame for frame in frames if frame not in leaving and head(frame) not in (b"pmessage", b"invalidate")
    ]
    names = sorted(show(frame.items[1]) for frame in leaving)
    counts = [(frame.kind, frame.items[0], frame.items[2]) for frame in leaving]
    # How broadcast invalidations are grouped depends on the turns of the server's event loop.
    listed = [frame.items[1] for frame in invalidations]
    invalidated = {key for keys in listed for key in (keys.items if is_many(keys) else [keys])}
    # SORT looks up the elements of even a sorted set in hash-table order.
    misses = sorted(show(frame) for frame in matches if "keymiss" in show(frame))
    by_pattern = sorted((f for f in matches if "keymiss" not in show(f)), key=lambda frame: frame.items[1])
    return others, [
        names,
        counts,
        misses,
        by_pattern,
        invalidated,
    ]
