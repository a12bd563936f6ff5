"""Lets Jupyter display an object, at no cost to programs that never do."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from redlet.notebook import View


class Displayed:
    __slots__ = ()

    #: The name of the function in `redlet.notebook` that makes its view.
    _viewer: ClassVar[str]

    def _view(self) -> View:
        view: View = getattr(import_module("redlet.notebook"), self._viewer)(self)
        return view

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return self._view()._repr_mimebundle_()

    def _repr_html_(self) -> str:
        return self._view()._repr_html_()
