"""What happens as a patch begins and ends."""

from __future__ import annotations

import os
import threading
from typing import Any

from redlet import _inherited
from redlet.patching import _children, _connections, _hooks, _subscribers, _uncovered
from redlet.patching._children import Inherited
from redlet.patching._newcomers import Newcomers
from redlet.patching._routes import Routes, active, in_force, served

_NEWCOMERS: list[Newcomers[Any]] = [_connections.threads, _uncovered.processes, served]
_changing = threading.RLock()


def begin(routes: Routes) -> None:
    with _changing:
        _hooks.install()
        _children.cover_ways_to_start()
        for newcomers in () if active else _NEWCOMERS:
            newcomers.begin()
        active.append(routes)
        in_force["routes"] = routes
        _children.announce()
        _subscribers.move_to(routes)
    try:
        _uncovered.warn()
    except Warning:
        end(routes)
        raise


def end(routes: Routes) -> None:
    with _changing:
        if routes not in active:
            return
        for newcomers in _NEWCOMERS if len(active) == 1 else ():
            newcomers.end()
        active.remove(routes)
        _connections.note_stranded()
        in_force["routes"] = active[-1] if active else None
        _connections.close_stranded()
        _children.announce()


def inherit_from_parent() -> None:
    """Follows the patch that this interpreter was started under."""
    path, inherited = _inherited.path, [routes for routes in active if isinstance(routes, Inherited)]
    if [routes.path for routes in inherited] != ([] if path is None else [path]):
        if path is not None:
            begin(Inherited(path))
        for routes in inherited:
            end(routes)


def _after_fork_in_child() -> None:
    global _changing
    _changing = threading.RLock()
    path, routes = _children.path_for_children(), in_force["routes"]
    _children.leave_door_to_parent()
    if path is not None and not isinstance(routes, Inherited):
        active[:] = [Inherited(path, routes)]
        in_force["routes"] = active[0]
        _inherited.path = path


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork_in_child)
