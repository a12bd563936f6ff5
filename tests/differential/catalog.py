"""The commands that a server has, and their grammar, from COMMAND and COMMAND DOCS."""

from typing import NamedTuple

from .wire import Many


class Command(NamedTuple):
    name: str  # as in "get" or "xgroup|create"
    group: str
    flags: list
    arguments: list
    tokens: list
    module: str | None


def plain(reply):
    """A RESP3 reply as dicts, lists and text."""
    if isinstance(reply, Many):
        items = [plain(item) for item in reply.items]
        return dict(zip(items[::2], items[1::2], strict=True)) if reply.kind == "%" else items
    if isinstance(reply, bytes):
        return reply.decode("latin-1")
    return reply.removeprefix("+") if isinstance(reply, str) else reply


def flags_by_command(control):
    rows = plain(control.call("COMMAND"))
    return {row[0].lower(): row[2] for top in rows for row in [top, *top[9]]}


def tokens_of(arguments):
    for argument in arguments:
        if argument.get("token"):
            yield argument["token"]
        yield from tokens_of(argument.get("arguments", []))


def read_catalog(control):
    flags = flags_by_command(control)
    catalog = {}
    for top_name, top in plain(control.call("COMMAND", "DOCS")).items():
        for spelled, docs in (top.get("subcommands") or {top_name: top}).items():
            name, module, arguments = spelled.lower(), docs.get("module"), docs.get("arguments", [])
            group = name.partition(".")[0] if "." in name else module or docs["group"]
            catalog[name] = Command(name, group, flags[name], arguments, list(tokens_of(arguments)), module)
    return dict(sorted(catalog.items()))


CONTAINERS = {"acl", "client", "command", "config", "function", "hotkeys", "latency", "memory", "module"}
CONTAINERS |= {"object", "pubsub", "script", "slowlog", "xgroup", "xinfo", "ft.config", "ft.cursor"}


def name_of(words):
    name = words[0].lower()
    return f"{name}|{words[1].lower()}" if name in CONTAINERS and len(words) > 1 else name
