"""Tables for Jupyter, each with a plain-text form. Call these to narrow or lengthen what is displayed."""

from redlet.notebook.layout import View
from redlet.notebook.races import race
from redlet.notebook.views import changes, commands, keys

__all__ = ["View", "changes", "commands", "keys", "race"]
