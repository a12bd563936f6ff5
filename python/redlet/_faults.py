"""The arguments of `Engine.fail`, and the fault that it makes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from redlet import _native

# redis-py's incr() and decr() send the BY commands, and a test that names one means both.
_ALSO_SENT_AS = {"INCR": "INCRBY", "DECR": "DECRBY"}
# By the names of redis-py's classes, which are valkey-py's too.
_EFFECTS = {"ConnectionError": "close", "TimeoutError": "silence", "WatchError": "conflict"}
_REPLIES = {
    "AuthenticationError": "NOAUTH Authentication required.",
    "BusyLoadingError": "LOADING Redis is loading the dataset in memory",
    "ClusterCrossSlotError": "CROSSSLOT Keys in request don't hash to the same slot",
    "ClusterDownError": "CLUSTERDOWN The cluster is down",
    "ExecAbortError": "EXECABORT Transaction discarded because of previous errors.",
    "MasterDownError": "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.",
    "MaxClientsReachedError": "ERR max number of clients reached",
    "NoPermissionError": "NOPERM No permissions to access a key",
    "NoScriptError": "NOSCRIPT No matching script. Please use EVAL.",
    "OutOfMemoryError": "OOM command not allowed when used memory > 'maxmemory'.",
    "ReadOnlyError": "READONLY You can't write against a read only replica.",
    "RedisError": "ERR injected failure",
    "ResponseError": "ERR injected failure",
    "TryAgainError": "TRYAGAIN Multiple keys request during rehashing of slot",
}


class Plan(NamedTuple):
    commands: list[str]
    key: bytes | None
    effect: str
    reply: str
    skip: int
    times: int | None
    after: bool


def plan(
    commands: tuple[str, ...],
    key: str | bytes | None,
    error: object,
    skip: int,
    times: int | None,
    after: bool,
) -> Plan:
    if not all(isinstance(name, str) for name in commands):
        raise TypeError(f'fail takes names, as in fail("GET", "SET"), not {commands!r}')
    if not isinstance(key, str | bytes | None):
        raise TypeError(f'key must be one pattern, such as "cart:*", not {key!r}')
    check_count("skip", skip, least=0)
    check_count("times", times, least=1)
    effect, reply = _effect(error)
    names = [*commands, *(_ALSO_SENT_AS.get(name.upper(), name) for name in commands)]
    if effect == "conflict":
        if {name.upper() for name in names} - {"EXEC"} or after:
            raise ValueError("a WatchError can only take the place of EXEC")
        names = ["EXEC"]
    return Plan(names, key.encode() if isinstance(key, str) else key, effect, reply, skip or 0, times, after)


def _effect(error: object) -> tuple[str, str]:
    if error is None:
        return "close", ""
    # On the wire an error starts with a dash, and people copy it from there.
    if isinstance(error, str) and (reply := error.removeprefix("-").strip()):
        return "reply", reply
    if isinstance(error, type) and error.__module__ in ("redis.exceptions", "valkey.exceptions"):
        if error.__name__ in _EFFECTS:
            return _EFFECTS[error.__name__], ""
        if error.__name__ in _REPLIES:
            return "reply", _REPLIES[error.__name__]
    raise ValueError(
        f'error must be the text of a reply, such as "MOVED 1 host:7000", or one of redis-py\'s classes '
        f"{', '.join([*_EFFECTS, *_REPLIES])}; not {error!r}"
    )


def check_count(name: str, count: object, least: int) -> None:
    if not isinstance(count, int | None):
        raise TypeError(f"{name} must be a whole number, not {count!r}")
    if count is not None and count < least:
        raise ValueError(f"{name} must be at least {least}, not {count}")


class Fault:
    """An injected failure, while its `with` block lasts."""

    def __init__(self, engine: _native.Engine, plan: Plan, others: Sequence[_native.Engine]) -> None:
        self._engine = engine
        self._number = _native.add_fault(engine, plan)
        self._shares = [(other, _native.share_fault(engine, self._number, other)) for other in others]
        self._final_hits: int | None = None

    @property
    def hits(self) -> int:
        """How many commands it has struck."""
        if self._final_hits is not None:
            return self._final_hits
        return _native.fault_hits(self._engine, self._number, False) or 0

    def _remove(self) -> None:
        for other, number in self._shares:
            _native.fault_hits(other, number, True)
        self._final_hits = _native.fault_hits(self._engine, self._number, True)
