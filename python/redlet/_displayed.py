"""Lets Jupyter display an object, at no cost to programs that never do."""

from collections.abc import Callable
from typing import Any, ClassVar


class Displayed:
    __slots__ = ()

    #: Makes an object's view. The package's root hands this over, because views lie above what they show.
    _view_of: ClassVar[Callable[[Any], Any]]

    def _repr_mimebundle_(self, **_: object) -> Any:
        return Displayed._view_of(self)._repr_mimebundle_()

    def _repr_html_(self) -> Any:
        return Displayed._view_of(self)._repr_html_()
