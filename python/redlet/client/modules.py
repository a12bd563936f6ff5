"""`json()`, `ts()` and the like for redlet's clients: redis-py's own clients of modules, copied from models.

redis-py builds tables of callbacks at each call, which needs the pool and takes longer than a command.
"""

from __future__ import annotations

import functools
import importlib
import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import redis.commands

from redlet._fork_locks import making_pool
from redlet._native import Assumptions, JsonEncoder
from redlet.client import review
from redlet.client.compared import is_compared, is_from


class Kind(NamedTuple):
    """The clients that one method of redis-py's makes."""

    method: str
    package: str
    class_name: str

    def names(self) -> dict[str, Any]:
        """As in redis-py, the package is imported when it is first used."""
        return vars(importlib.import_module(f"redis.commands.{self.package}"))

    def classes(self) -> dict[str, Any]:
        names = self.names()
        return {name: names[name] for name in (self.class_name, f"Async{self.class_name}") if name in names}

    def relied_on(self, client_class: type) -> Iterator[tuple[str, object]]:
        yield from review.members(client_class, {self.method}, hidden_only=True)
        yield from review.members(client_class, {"set_response_callback"})
        for cls in self.classes().values():
            yield from (each for each in review.members(cls, _STOOD_IN_FOR) if each[1] is not object.__init__)


_ALL_KINDS = [
    Kind("json", "json", "JSON"),
    Kind("ts", "timeseries", "TimeSeries"),
    Kind("bf", "bf", "BFBloom"),
    Kind("cf", "bf", "CFBloom"),
    Kind("cms", "bf", "CMSBloom"),
    Kind("topk", "bf", "TOPKBloom"),
    Kind("tdigest", "bf", "TDigestBloom"),
    Kind("vset", "vectorset", "VectorSet"),
]
KINDS = [kind for kind in _ALL_KINDS if hasattr(redis.commands.RedisModuleCommands, kind.method)]

# The functions that `__init__` names count as part of it, and so the callbacks do.
_STOOD_IN_FOR = {"__init__", "_encode", "_decode", "_decode_resp3_legacy_numop"}
_SHAPES = {"_decode": "json", "_decode_resp3_legacy_numop": "json_numbers", "bool_ok": "is_ok"}
_ANSWER_OK = {"JSON.SET", "JSON.MSET", "JSON.MERGE"}
_MAX_REMEMBERED = 100


def _is_intact(kind: Kind, client_class: type) -> bool:
    codec = json.JSONEncoder.encode, json.JSONEncoder.iterencode, json.JSONDecoder.decode
    package = kind.names()["__name__"]
    return (
        all(type(cls) is type and cls.__module__ == package for cls in kind.classes().values())
        and (kind.method != "json" or all(is_from("json", function) for function in codec))
        and all(is_compared(*member) for member in kind.relied_on(client_class))
    )


def _assumptions(kind: Kind, client_class: type) -> Assumptions:
    names, classes = kind.names(), kind.classes()
    makers = [getattr(cls.__init__, "__code__", None) for cls in classes.values()]
    called = {name for code in makers if code for name in code.co_names if callable(names.get(name))}
    codec = [json.JSONEncoder, json.JSONDecoder] if kind.method == "json" else []
    watched = [cls for cls in (client_class, *codec, *classes.values()) if isinstance(cls, type)]
    return Assumptions(watched, [(names, called | classes.keys())])


def _note_shape(command: str, callback: Any) -> None:
    """Those of time series have shapes of their own names."""
    if isinstance(callback, type):
        if callback.__module__.startswith("redis."):
            review.note_shape(callback, "")
    elif is_from("redis", getattr(callback, "__func__", callback)):
        name = callback.__name__
        own = name if command.startswith("TS.") else ""
        review.note_shape(callback, "ok_or_none" if command in _ANSWER_OK else _SHAPES.get(name, own))


class Model:
    """What one of those methods makes and sets, for the clients of one class and one set of options."""

    def __init__(self, kind: Kind, client_class: Any, settings: dict[str, Any]) -> None:
        self.holds = _assumptions(kind, client_class).hold
        self.is_usable = _is_intact(kind, client_class)
        if not self.is_usable:
            return
        options = {name: settings[name] for name in ("protocol", "legacy_responses") if name in settings}
        stock = client_class._stock_class(**options)
        self.callbacks: dict[str, Any] = {}
        stock.response_callbacks = self.callbacks
        made = getattr(stock, kind.method)()
        self.cls, self.attributes = type(made), vars(made).copy()
        self.tables = [name for name, value in self.attributes.items() if type(value) is dict]
        if kind.method == "json":
            self.attributes["_encode"] = JsonEncoder(made._encode).encode
        for command, callback in self.callbacks.items():
            _note_shape(command, callback)
        # By its id, a table of clients that have no pool, and the one that has these callbacks too.
        self.successors: dict[int, tuple[dict[str, Any], dict[str, Any]]] = {}

    def give_callbacks(self, client: Any) -> None:
        """To a client with no pool. Its table is shared with others, and never changes."""
        with making_pool:
            table = client._callbacks
            if table is None:
                return dict.update(client.response_callbacks, self.callbacks)
            if id(table) not in self.successors:
                if len(self.successors) > _MAX_REMEMBERED:
                    self.successors.clear()
                has_them = all(table.get(name) is each for name, each in self.callbacks.items())
                self.successors[id(table)] = table, table if has_them else {**table, **self.callbacks}
            client._callbacks = self.successors[id(table)][1]


def _method(kind: Kind, owner: type[Any]) -> Callable[..., Any]:
    models: dict[object, Model] = {}

    def inherited(self: Any, *args: Any, **options: Any) -> Any:
        return getattr(super(owner, self), kind.method)(*args, **options)

    def method(self: Any, *args: Any, **options: Any) -> Any:
        own = self.__dict__
        if args or options or "set_response_callback" in own:
            return inherited(self, *args, **options)
        key = profile = None if own else self._profile
        if profile is None:
            settings = self.connection_pool.connection_kwargs
            key = type(self), settings.get("protocol"), settings.get("legacy_responses")
        model = models.get(key)
        if model is None or not model.holds():
            if len(models) > _MAX_REMEMBERED:
                models.clear()
            pool = profile.pool if profile else self.connection_pool
            model = models[key] = Model(kind, type(self), pool.connection_kwargs)
        if not model.is_usable:
            return inherited(self)
        if profile is None:
            dict.update(self.response_callbacks, model.callbacks)
        elif (known := model.successors.get(id(self._callbacks))) is None or known[0] is not known[1]:
            model.give_callbacks(self)
        made = object.__new__(model.cls)
        made.__dict__ = attributes = model.attributes.copy()
        attributes["client"], attributes["execute_command"] = self, self.execute_command
        for name in model.tables:
            attributes[name] = attributes[name].copy()
        return made

    described = getattr(redis.commands.RedisModuleCommands, kind.method)
    return functools.wraps(described)(method)


def provide(owner: type) -> None:
    for kind in KINDS:
        setattr(owner, kind.method, _method(kind, owner))
