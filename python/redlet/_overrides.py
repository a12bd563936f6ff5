"""Decides whether a class is still as redis-py and redlet wrote it, so that a shortcut hides nothing."""

import os
from types import FunctionType, MethodDescriptorType, WrapperDescriptorType

import redis

from redlet import _native, _redis_py

_PACKAGES = tuple(os.path.dirname(file) + os.sep for file in (redis.__file__, __file__))

SHORTCUTS = frozenset(signature.partition("(")[0] for signature in _native.signatures())

# Replacing these matters only where a native method comes first in the order of bases and would hide it.
_HIDDEN_BY_CORE = frozenset({"execute_command", "execute", "multi", "reset", "__enter__", "__exit__"})
_HIDDEN_BY_SHORTCUTS = SHORTCUTS | {"pipeline", "watch", "__call__"}

WATCHED_ON_INSTANCES = (*_redis_py.BELOW_EXECUTE_COMMAND, "execute_command", "evalsha")


def intact(cls: type) -> tuple[bool, bool]:
    """Whether `execute_command` may be native on this class, and whether the methods above it may."""
    core, shortcuts = _redis_py.BELOW_EXECUTE_COMMAND, _redis_py.BELOW_SHORTCUTS
    replaced_core = replaced_shortcuts = False
    for base in cls.__mro__:
        members = dict(vars(base))
        replaced_core |= not all(is_original(members[name]) for name in core & members.keys())
        replaced_shortcuts |= not all(is_original(members[name]) for name in shortcuts & members.keys())
        if base.__module__.startswith("redlet."):
            core = _redis_py.BELOW_EXECUTE_COMMAND | _HIDDEN_BY_CORE
            shortcuts = _redis_py.BELOW_SHORTCUTS | _HIDDEN_BY_SHORTCUTS
    return not replaced_core, not replaced_shortcuts


def is_original(method: object) -> bool:
    # A wrapper can copy a function's name and module, but not the file that its code is in.
    if type(method) is FunctionType:
        # What `patch` wraps may itself be a mock.
        wrapped = getattr(method, "__wrapped__", None)
        return method.__code__.co_filename.startswith(_PACKAGES) and (wrapped is None or is_original(wrapped))
    return type(method) in (MethodDescriptorType, WrapperDescriptorType)
