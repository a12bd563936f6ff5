"""Valid calls of any command, on keys made for them, and how long a server says that they took."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import redis

from bench.peers import Server

sys.path.append(str(Path(__file__).parent.parent / "tests"))

from differential import families, limits
from differential.cases import LISTENING, LOGINS
from differential.catalog import read_catalog
from differential.draw import Draw
from differential.families.common import KEY_PREFIXES
from differential.player import Server as Catalogued

Words = Sequence[Any]
NOT_IN_A_TRANSACTION = {*LISTENING, *LOGINS, "multi", "exec", "discard", "watch", "reset"}

PADDING = {
    "string": lambda key, n: [["APPEND", key, "x" * n]],
    "bitmap": lambda key, n: [["APPEND", key, "x" * n]],
    "hyperloglog": lambda key, n: [["PFADD", key, *range(n)]],
    "list": lambda key, n: [["RPUSH", key, *range(1000, 1000 + n)]],
    "hash": lambda key, n: [["HSET", key, *(w for m in range(n) for w in (f"f{m}", m))]],
    "set": lambda key, n: [["SADD", key, *range(1000, 1000 + n)]],
    "sorted-set": lambda key, n: [["ZADD", key, *(w for m in range(n) for w in (m + 100, f"m{m}"))]],
    "geo": lambda key, n: [["GEOADD", key, *(w for m in range(n) for w in (m / n, -m / n, f"m{m}"))]],
    "stream": lambda key, n: [["XADD", key, "*", "field", m] for m in range(n)],
    "array": lambda key, n: [["ARSET", key, 100, *range(n)]],
}

# The modules have sections of their own.
PREFIXES = {group: prefix for group, prefix in KEY_PREFIXES.items() if group in PADDING}


class Session:
    """A connection that returns errors as values."""

    def __init__(self, server: Server) -> None:
        self.connection = redis.Connection(host="127.0.0.1", port=server.port, protocol=2, socket_timeout=60)

    def run(self, commands: Iterable[Words]) -> list[Any]:
        encoded = [tuple(w.encode("latin-1") if isinstance(w, str) else w for w in c) for c in commands]
        self.connection.send_packed_command(self.connection.pack_commands(encoded))
        return [self._read() for _ in encoded]

    def _read(self) -> Any:
        try:
            return self.connection.read_response()
        except redis.ResponseError as error:
            return error

    def microseconds_in_exec(self) -> int:
        """Most commands take under the microsecond that INFO counts in, so they are timed together."""
        lines = self.run([["INFO", "commandstats"]])[0].decode().splitlines()
        line = next(line for line in lines if line.startswith("cmdstat_exec:"))
        return int(line.split(",")[1].removeprefix("usec="))


class Batch(NamedTuple):
    name: str
    commands: list[Words]
    keys: list[str]
    writes: bool


class ValidDraw(Draw):
    """The differential tester's commands, undamaged, and on keys of the right type."""

    def __init__(self, catalog: Any, variety: int) -> None:
        super().__init__(1, catalog, [])
        self.compact, self.variety, self.groups = False, variety, list(PREFIXES)
        self.used: set[str] = set()

    def key(self, group: str | None = None) -> str:
        prefix = PREFIXES.get(group) or self.choice(list(PREFIXES.values()))
        key = f"{prefix}{self.randint(1, self.variety)}"
        self.used.add(key)
        return key

    def _damage(self, command: Any, words: Any) -> None:
        pass


class Data:
    """`variety` keys of each type, each with `padding` more elements, among `padding` other keys."""

    def __init__(self, real: Session, catalog: Any, variety: int, padding: int = 0) -> None:
        draw, self.dumps = ValidDraw(catalog, variety), {}
        real.run([["FLUSHALL"]])
        for group, prefix in PREFIXES.items():
            for key in (f"{prefix}{number + 1}" for number in range(variety)):
                real.run(families.FILL[group](draw, key))
                real.run(PADDING[group](key, padding) if padding else [])
                self.dumps[key] = real.run([["DUMP", key]])[0]
        self.others = ["MSET", *(word for number in range(padding + 1) for word in (f"other:{number}", 1))]
        self.on: dict[Session, set[str]] = {}
        """The keys that each server holds unchanged."""

    def play(self, session: Session, batch: Batch) -> list[Any]:
        """Runs the batch as one transaction, with the statistics reset. Returns a reply for each command."""
        if session not in self.on or session.run([["SELECT", 0], ["EXISTS", "other:0"]])[1] == 0:
            session.run([["SELECT", 0], ["FLUSHALL"], self.others])
            self.on[session] = set()
        stale = [key for key in batch.keys if key not in self.on[session] and self.dumps[key]]
        session.run([["RESTORE", key, 0, self.dumps[key], "REPLACE"] for key in stale])
        self.on[session] = set() if batch.writes else self.on[session] | set(stale)
        *queued, replies = session.run([["CONFIG", "RESETSTAT"], ["MULTI"], *batch.commands, ["EXEC"]])[2:]
        return replies if isinstance(replies, list) else queued

    def valid_part(self, real: Session, batch: Batch) -> Batch:
        while batch.commands:
            pairs = zip(batch.commands, self.play(real, batch), strict=True)
            valid = [words for words, reply in pairs if not isinstance(reply, Exception)]
            if len(valid) == len(batch.commands):
                break
            batch = batch._replace(commands=valid)
        return batch


def catalog_of(real: Server, ours: Session) -> tuple[Any, list[str], int]:
    """Redis's grammar, the commands of redlet's that can be timed, and how many commands redlet has."""
    catalog = read_catalog(Catalogued(real.port).control)
    names = sorted(catalog.keys() & {name.decode() for name in ours.run([["COMMAND", "LIST"]])[0]})
    timed = [name for name in names if limits.is_sent(catalog[name]) and name not in NOT_IN_A_TRANSACTION]
    return catalog, timed, len(names)


def draw_batch(draw: ValidDraw, name: str, calls: int) -> Batch:
    draw.used.clear()
    commands = [draw.command(name) for _ in range(calls)]
    command = draw.catalog[name]
    writes = "write" in command.flags or command.group == "scripting"
    return Batch(name, commands, sorted(draw.used), writes)
