"""Which engine an address leads to under a patch."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from redlet.engine import Engine

_DEFAULT_PORT = 6379
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PATH = re.compile(r"\.{0,2}/.*|[^:]*\.sock")


class Routes:
    def __init__(self, target: Engine | Mapping[str, Engine]) -> None:
        self._only = target if isinstance(target, Engine) else None
        self._by_address: dict[str, Engine] = {}
        if isinstance(target, Engine):
            return
        if not isinstance(target, Mapping):
            kind = type(target).__name__
            raise TypeError(f"patch takes a redlet.Engine or a mapping of addresses to engines, not {kind}")
        for text, engine in target.items():
            if not isinstance(engine, Engine):
                raise TypeError(f"{text!r} must map to a redlet.Engine, not {type(engine).__name__}")
            if self._by_address.setdefault(_parse(text), engine) is not engine:
                raise ValueError(f"{text!r} is an address that the mapping has given to another engine")

    def find(self, connection: Any) -> Engine | None:
        return self._only or self._by_address.get(_address_of(connection))

    def require(self, connection: Any) -> Engine:
        engine = self.find(connection)
        if engine is None:
            known = ", ".join(self._by_address) or "no address"
            raise ConnectionRefusedError(111, f"Connection refused: redlet.patch has engines for {known}")
        return engine

    def leads_to(self, engine: Engine) -> bool:
        return engine is self._only or engine in self._by_address.values()


# The last one is in force. The first stands for no patch, so that looking takes one step and no lock.
active: list[Routes | None] = [None]
in_force: dict[str, Routes | None] = {"routes": None}


def _tcp(host: str, port: int) -> str:
    return f"{'localhost' if host.lower() in _LOOPBACK else host.lower()}:{port}"


def _address_of(connection: Any) -> str:
    if path := getattr(connection, "path", None):
        return os.path.abspath(os.fsdecode(path))
    return _tcp(str(getattr(connection, "host", "")), getattr(connection, "port", _DEFAULT_PORT))


def _parse(text: object) -> str:
    if isinstance(text, os.PathLike) or (isinstance(text, str) and _PATH.fullmatch(text)):
        return os.path.abspath(text)
    if text in _LOOPBACK:
        return _tcp(str(text), _DEFAULT_PORT)
    wrong = ValueError(f"{text!r} is not an address: write 'host:port', a URL or the path of a socket")
    if not isinstance(text, str) or text != text.strip():
        raise wrong
    try:
        url = urlsplit(text if "://" in text else f"//{text}")
        port = _DEFAULT_PORT if url.port is None else url.port
    except ValueError:
        raise wrong from None
    if url.scheme == "unix":
        return os.path.abspath(unquote(url.path))
    if not url.hostname:
        raise wrong
    return _tcp(url.hostname, port)
