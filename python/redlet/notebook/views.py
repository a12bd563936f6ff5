"""What is shown of an engine, a snapshot and a log. The walking is done in Rust, and only rows come back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from redlet import _native
from redlet._nodes import Topology, TopologySnapshot
from redlet.controls import Entry, Log, Snapshot, shown
from redlet.engine import Engine
from redlet.notebook.layout import Span, Table, View

ROWS = 30
_DATABASES = 16
_KEY_WIDTH = 60
_UNITS = {"string": "byte", "hash": "field", "set": "member", "zset": "member", "stream": "entry"}
_TINTS = {"added": "good", "removed": "bad", "expired": "bad"}


def keys(
    engine: Engine | Topology, match: str | bytes = "*", *, db: int | None = None, limit: int = ROWS
) -> View:
    """The first keys by name that match a KEYS pattern, with type, size, time to live and a preview."""
    if isinstance(engine, Topology):
        return _by_shard([keys(primary, match, db=db, limit=limit) for primary in engine._primaries()])
    require(engine, Engine, "an engine, such as client.engine")
    if db is not None and db not in range(_DATABASES):
        raise ValueError(f"db must be a number from 0 to {_DATABASES - 1}, not {db!r}")
    found, counts = _native.list_keys(engine, _pattern(match), db, _checked(limit))
    rows = [
        [
            *_place(key, show_db=any(key.db for key in found)),
            Span(key.kind, "word"),
            Span(counted(key.length, _UNITS.get(key.kind, "item")), "number"),
            Span(_duration(key.time_to_live), "number"),
            Span(key.preview, "code"),
        ]
        for key in found
    ]
    headings = ["db", "key", "type", "size", "time to live", "preview"]
    rest = _rest(counts, len(found), 'redlet.notebook.keys(engine, "pattern*", limit=100)')
    return View(Table(_tally("key", counts), headings, rows, rest))


def changes(snapshot: Snapshot | TopologySnapshot, match: str | bytes = "*", *, limit: int = ROWS) -> View:
    """The keys that have changed since a snapshot was taken, as they were then and are now."""
    if isinstance(snapshot, TopologySnapshot):
        return _by_shard([changes(part, match, limit=limit) for part in snapshot.parts])
    require(snapshot, Snapshot, "what engine.snapshot() returned")
    table = changes_table(snapshot, match, limit, 'redlet.notebook.changes(snapshot, "pattern*", limit=100)')
    return View(table._replace(title=f"Since the snapshot: {table.title}"))


def _by_shard(views: Sequence[View]) -> View:
    if len(views) == 1:
        return views[0]
    tables = [block for view in views for block in view.blocks if isinstance(block, Table)]
    return View(*(table._replace(title=f"Shard {n}: {table.title}") for n, table in enumerate(tables)))


def changes_table(snapshot: Snapshot, match: str | bytes = "*", limit: int = ROWS, advice: str = "") -> Table:
    found, counts = _native.list_changes(snapshot.engine, snapshot, _pattern(match), _checked(limit))
    named = [(change, key) for change in found if (key := change.after or change.before)]
    rows = [
        [
            Span(change.kind, f"word {_TINTS.get(change.kind, 'notable')}"),
            *_place(key, show_db=any(key.db for _, key in named)),
            Span(
                " → ".join(dict.fromkeys(side.kind for side in (change.before, change.after) if side)), "word"
            ),
            _state(change.before, change.after),
            _state(change.after, change.before),
        ]
        for change, key in named
    ]
    headings = ["change", "db", "key", "type", "before", "after"]
    return Table(_tally("change", counts), headings, rows, _rest(counts, len(found), advice))


def commands(log: Log, *, limit: int = ROWS) -> View:
    """The last commands of a log. Those that a script called stand under it."""
    require(log, Log, "the log of `with engine.record() as log`")
    entries = log[max(len(log) - _checked(limit), 0) :]
    total = len(log) + log.dropped
    rows = [
        [
            Span(f"{number:,}", "number quiet"),
            Span(str(entry.client_id), "number"),
            Span(str(entry.db) if any(entry.db for entry in entries) else "", "number"),
            Span("  ↳ " * (entry.script is not None) + shown(entry.args), "code"),
        ]
        for number, entry in enumerate(entries, total - len(entries) + 1)
    ]
    title = counted(total, "command") + (f", the last {len(rows)} shown" if len(rows) < total else "")
    return View(Table(title, ["#", "client", "db", "command"], rows))


def script_commands_table(entries: Sequence[Entry], earlier: int) -> Table:
    rows = [
        [Span(f"{number:,}", "number quiet"), Span(shown(entry.args), "code")]
        for number, entry in enumerate(entries, earlier + 1)
    ]
    title = f"The script ran {counted(earlier + len(rows), 'command')}"
    return Table(title + (f", the last {len(rows)} shown" if earlier else ""), ["#", "command"], rows)


def counted(number: int, noun: str) -> str:
    plural = "entries" if noun == "entry" else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def require(value: object, kind: type | tuple[type, ...], wanted: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"expected {wanted}, not {type(value).__name__}")


def _pattern(match: str | bytes) -> bytes:
    require(match, (str, bytes), 'a pattern such as "user:*"')
    return match.encode() if isinstance(match, str) else match


def _checked(limit: int) -> int:
    require(limit, int, "a whole number for limit")
    if limit < 0:
        raise ValueError(f"limit cannot be negative, as {limit} is")
    return limit


def _place(key: _native.KeySummary, *, show_db: bool) -> tuple[Span, Span]:
    name = _native.readable_word(key.name, _KEY_WIDTH)
    return Span(str(key.db) if show_db else "", "number"), Span(name, "key")


def _state(key: _native.KeySummary | None, other: _native.KeySummary | None) -> Span:
    """A key's contents, with its size where a shortened preview would hide that this has changed."""
    if key is None:
        return Span("")
    details = []
    if other and other.length != key.length and "…" in key.preview + other.preview:
        details.append(counted(key.length, _UNITS.get(key.kind, "item")))
    if key.time_to_live is not None:
        details.append(f"TTL {_duration(key.time_to_live)}")
    return Span(f"{key.preview}  [{', '.join(details)}]" if details else key.preview or "(empty)", "code")


def _duration(milliseconds: int | None) -> str:
    if milliseconds is None:
        return ""
    if milliseconds < 1000:
        return f"{milliseconds} ms"
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (seconds, "s")]
    first = next(place for place, (amount, _) in enumerate(parts) if amount)
    return " ".join(f"{amount:,} {unit}" for amount, unit in parts[first : first + 2] if amount)


def _tally(noun: str, counts: Mapping[str, int]) -> str:
    """Such as "3 keys (2 string, 1 hash)"."""
    parts = ", ".join(
        f"{count:,} {kind}" for kind, count in sorted(counts.items(), key=lambda item: -item[1])
    )
    return counted(sum(counts.values()), noun) + (f" ({parts})" if len(counts) > 1 else "")


def _rest(counts: Mapping[str, int], rows: int, advice: str) -> str:
    rest = sum(counts.values()) - rows
    return (f"… and {rest:,} more." + (f" To see others: {advice}" if advice else "")) if rest else ""
