"""Redis inside a Python process, behind the redis-py API.

A child of a patch imports this before pytest starts, which would warn of that but for PYTEST_DONT_REWRITE.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from redlet._displayed import Displayed as _Displayed
from redlet._fork_locks import importing as _importing

if TYPE_CHECKING:
    from redlet.client import Client as Client
    from redlet.client import Pipeline as Pipeline
    from redlet.client import Script as Script
    from redlet.client.asyncio import AsyncClient as AsyncClient
    from redlet.client.asyncio import AsyncPipeline as AsyncPipeline
    from redlet.client.asyncio import AsyncScript as AsyncScript
    from redlet.client.connection import AsyncConnection as AsyncConnection
    from redlet.client.connection import Connection as Connection
    from redlet.engine import Engine as Engine
    from redlet.engine import Server as Server
    from redlet.engine import __version__ as __version__
    from redlet.patching import patch as patch
    from redlet.races import RaceFound as RaceFound
    from redlet.races import explore as explore
    from redlet.races import serializable as serializable
    from redlet.races import step as step
    from redlet.topology import Cluster as Cluster
    from redlet.topology import ReplicaSet as ReplicaSet

if sys.implementation.name != "cpython":
    raise ImportError(f"redlet needs CPython, and this is {sys.implementation.name}")

# Each name is imported on first use, so that the pytest plugin costs nothing in a run that ignores it.
_MODULES = {
    "AsyncClient": "client.asyncio",
    "AsyncConnection": "client.connection",
    "AsyncPipeline": "client.asyncio",
    "AsyncScript": "client.asyncio",
    "Client": "client",
    "Cluster": "topology",
    "Connection": "client.connection",
    "Engine": "engine",
    "Pipeline": "client",
    "RaceFound": "races",
    "ReplicaSet": "topology",
    "Script": "client",
    "Server": "engine",
    "__version__": "engine",
    "explore": "races",
    "patch": "patching",
    "serializable": "races",
    "step": "races",
}


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext redlet` adds the cell magics `%%redis` and `%%lua`."""
    from redlet.notebook.magics import register

    register(shell)


def _view_of(shown: object) -> object:
    from redlet.notebook.default_views import view_of

    return view_of(shown)


_Displayed._view_of = _view_of

if not TYPE_CHECKING:
    __all__ = [name for name in _MODULES if not name.startswith("_")]

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'redlet' has no attribute {name!r}")
        with _importing:
            value = globals()[name] = getattr(import_module(f"redlet.{_MODULES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES})
