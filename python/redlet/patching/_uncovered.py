"""Warns, once for each, of what a patch cannot keep from a real server."""

from __future__ import annotations

import os
import sys
import warnings
from typing import Any

from redlet._imports import Watcher
from redlet.patching._children import Inherited
from redlet.patching._newcomers import Newcomers
from redlet.patching._routes import in_force

_LIBRARIES = {
    "coredis": "coredis",
    "glide": "valkey-glide",
    "glide_sync": "valkey-glide",
    "aioredis": "aioredis",
}

#: Set by `redlet run`, under which these have an address too.
SERVED = "REDLET_RUN"

_said: set[str] = set()


def _processes() -> list[Any]:
    """Without `active_children`, which would reap those that have ended."""
    return list(getattr(sys.modules.get("multiprocessing.process"), "_children", ()))


processes = Newcomers(_processes)


def warn(*_: object) -> None:
    _WATCHER.install()
    routes = in_force["routes"]
    if routes is None or isinstance(routes, Inherited) or SERVED in os.environ:
        return
    found = {name for module, name in _LIBRARIES.items() if module in sys.modules}
    if any(process not in processes and process.exitcode is None for process in _processes()):
        found.add("a process that was started before it")
    for what in found - _said:
        _said.add(what)
        advice = "Run the tests as `redlet run --port 6379 -- COMMAND`, which also serves the engine."
        warnings.warn(
            f"redlet.patch cannot keep {what} from a real server. {advice}", RuntimeWarning, stacklevel=3
        )


_WATCHER = Watcher(list(_LIBRARIES), warn)
