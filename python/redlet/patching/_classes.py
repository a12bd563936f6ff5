"""`patch` as a decorator of a class of tests."""

from __future__ import annotations

import functools
import inspect
import sys
import unittest
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any


class AroundEachTest:
    """Kept on the class, where the pytest plugin finds it too."""

    def __init__(self, target: Any, patch: Callable[[Any], AbstractContextManager[Any]]) -> None:
        self.target, self._patch = target, patch
        #: Whether a test of the class is running under its patch already.
        self.is_on = False

    def wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if self.is_on:
                return function(*args, **kwargs)
            with self._patch(self.target):
                self.is_on = True
                try:
                    return function(*args, **kwargs)
                finally:
                    self.is_on = False

        return wrapper


def decorate(cls: Any, around: AroundEachTest) -> Any:
    cls._redlet_patch = around
    if issubclass(cls, unittest.TestCase):
        # Django's cases set up and tear down in `__call__`, around `run`.
        for name in "__call__", "run", "debug":
            setattr(cls, name, around.wrap(getattr(cls, name)))
        for name in "setUpClass", "tearDownClass", "doClassCleanups":
            setattr(cls, name, classmethod(around.wrap(inspect.getattr_static(cls, name).__func__)))
    elif "pytest" in sys.modules:
        # Without the plugin this fails, where the tests would otherwise run unpatched.
        sys.modules["pytest"].mark.usefixtures("_redlet_patched")(cls)
    else:
        raise TypeError(
            f"redlet cannot decorate {cls!r}: it is not a unittest.TestCase, and pytest is not running"
        )
    return cls
