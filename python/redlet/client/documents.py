"""`json()` for redlet's clients: redis-py's own JSON client, copied from a model, with a native codec.

redis-py builds two dozen callbacks for each `json()`, and spends longer in `json` than the command takes.
"""

from __future__ import annotations

import functools
import importlib
import json
from collections.abc import Callable, Iterator
from typing import Any

from redlet._native import Assumptions, JsonEncoder
from redlet.client import review
from redlet.client.compared import is_compared, is_from

_PACKAGE = "redis.commands.json"
_OF_JSON_CLIENT = {"__init__", "_encode", "_decode", "_decode_resp3_legacy_numop"}
_CLASS_NAMES = {"JSON", "AsyncJSON"}
_SHAPES = {"_decode": "json", "_decode_resp3_legacy_numop": "json_numbers"}
_ANSWER_OK = {"JSON.SET", "JSON.MSET", "JSON.MERGE"}


def relied_on(client_class: type) -> Iterator[tuple[str, object]]:
    yield from review.members(client_class, {"json"}, hidden_only=True)
    yield from review.members(client_class, {"set_response_callback"})
    for cls in _json_classes():
        yield from (each for each in review.members(cls, _OF_JSON_CLIENT) if each[1] is not object.__init__)


def _package() -> dict[str, Any]:
    """As in redis-py, it is imported when it is first used."""
    return vars(importlib.import_module(_PACKAGE))


def _json_classes() -> list[Any]:
    return [each for name, each in _package().items() if name in _CLASS_NAMES]


def _is_intact(client_class: type) -> bool:
    codec = json.JSONEncoder.encode, json.JSONEncoder.iterencode, json.JSONDecoder.decode
    return (
        all(type(cls) is type and cls.__module__ == _PACKAGE for cls in _json_classes())
        and all(is_from("json", function) for function in codec)
        and all(is_compared(*member) for member in relied_on(client_class))
    )


class Model:
    """What `json()` makes and sets for the clients of one class and one set of options."""

    def __init__(self, client_class: Any, options: dict[str, Any]) -> None:
        classes = [client_class, json.JSONEncoder, json.JSONDecoder, *_json_classes()]
        entries = [(_package(), _CLASS_NAMES)]
        self.holds = Assumptions([cls for cls in classes if isinstance(cls, type)], entries).hold
        self.is_usable = _is_intact(client_class)
        if not self.is_usable:
            return
        stock = client_class._stock_class(**options)
        self.callbacks: dict[str, Any] = {}
        stock.response_callbacks = self.callbacks
        made = stock.json()
        self.cls, self.attributes = type(made), vars(made) | {"_encode": JsonEncoder(made._encode).encode}
        for command, callback in self.callbacks.items():
            is_ok = command in _ANSWER_OK
            review.note_shape(callback, "ok_or_none" if is_ok else _SHAPES.get(callback.__name__, ""))


_models: dict[tuple[type, object, object], Model] = {}


def for_clients(inherited: Callable[..., Any]) -> Callable[..., Any]:
    """Makes the `json` of a client class, from one that only calls redis-py's."""

    def json(self: Any, *args: Any, **options: Any) -> Any:
        settings = self.connection_pool.connection_kwargs
        key = type(self), settings.get("protocol"), settings.get("legacy_responses")
        model = _models.get(key)
        if model is None or not model.holds():
            if len(_models) > 100:
                _models.clear()
            chosen = {name: settings[name] for name in ("protocol", "legacy_responses") if name in settings}
            model = _models[key] = Model(type(self), chosen)
        if args or options or not model.is_usable:
            return inherited(self, *args, **options)
        dict.update(self.response_callbacks, model.callbacks)
        made = object.__new__(model.cls)
        made.__dict__ = model.attributes.copy()
        made.client, made.execute_command = self, self.execute_command
        return made

    return functools.wraps(inherited)(json)
