"""Has a test that uses `redlet_patch` patched from before its first fixture until after its last."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import pytest

import redlet

_FIXTURE = "_redlet_patched"
# What the running test is patched to: None until its engine has been made. There is no entry for other tests.
_TARGET: pytest.StashKey[Any] = pytest.StashKey()


def _patch_of_class(item: Any) -> Any:
    return getattr(getattr(item, "cls", None), "_redlet_patch", None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, Any, None]:
    names = getattr(item, "fixturenames", [])
    if _FIXTURE in names or _patch_of_class(item):
        names[:] = [_FIXTURE, *(name for name in names if name != _FIXTURE)]
        item.config.stash[_TARGET] = None
    yield


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, Any, None]:
    yield
    if _TARGET in item.config.stash:
        del item.config.stash[_TARGET]


@contextmanager
def patching(item: pytest.Item, target: Any, is_new: bool) -> Iterator[None]:
    """`target` is the test's, and `is_new` whether its engine is the test's alone."""
    of_class = _patch_of_class(item)
    if of_class and (of_class.target is not None or not is_new):
        target = redlet.Engine() if of_class.target is None else of_class.target
    item.config.stash[_TARGET] = target
    with redlet.patch(target):
        if of_class:
            of_class.is_on = True
        try:
            yield
        finally:
            if of_class:
                of_class.is_on = False


@pytest.hookimpl(hookwrapper=True)
def pytest_fixture_setup(fixturedef: Any, request: pytest.FixtureRequest) -> Generator[None, Any, None]:
    """A fixture that outlasts the test's patch, or that its engine needs, gets one for itself."""
    stash = request.config.stash
    is_own = fixturedef.func.__module__ == f"{__package__}.plugin"
    if _TARGET not in stash or is_own or (stash[_TARGET] is not None and request.scope == "function"):
        yield
        return
    patch = redlet.patch(redlet.Engine() if stash[_TARGET] is None else stash[_TARGET])
    # Finalizers run last first, and the fixture's own come between these two.
    fixturedef.addfinalizer(patch.stop)
    with patch:
        yield
    fixturedef.addfinalizer(patch.start)
