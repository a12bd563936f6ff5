"""The view that Jupyter shows of each kind of object."""

from redlet._nodes import Topology, TopologySnapshot
from redlet.controls import Log, Snapshot
from redlet.engine import Engine
from redlet.notebook.layout import View
from redlet.notebook.races import race
from redlet.notebook.views import changes, commands, keys
from redlet.races.report import RaceFound, Report


def view_of(shown: object) -> View:
    match shown:
        case Engine() | Topology():
            return keys(shown)
        case Snapshot() | TopologySnapshot():
            return changes(shown)
        case Log():
            return commands(shown)
        case RaceFound() | Report():
            return race(shown)
    raise TypeError(f"a {type(shown).__name__} has no view")
