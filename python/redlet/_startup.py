"""Patches an interpreter that was started under a patch. redlet_patch.pth imports this in no other."""

from __future__ import annotations

import sys
from importlib import import_module

from redlet import _inherited
from redlet._imports import Watcher
from redlet._inherited import PACKAGES


def _apply(*_: object) -> None:
    # If it is redlet that is importing redis-py, this is called again once that is done.
    client = sys.modules.get("redlet.client")
    if client is None or hasattr(client, "Client"):
        patching = import_module("redlet.patching")
        getattr(patching, "inherit_from_parent", bool)()


def inherit(path: str | None) -> None:
    """Follows the patch of the process at `path`, or none, as soon as a client library is imported."""
    _inherited.path = path
    if path is not None:
        _WATCHER.install()
    if "redlet.patching" in sys.modules or (
        path is not None and any(name in sys.modules for name in PACKAGES)
    ):
        _apply()


_WATCHER = Watcher([*PACKAGES, "redlet.client", "redlet.patching"], _apply)
