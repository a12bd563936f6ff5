"""What a fork waits for. A child that was forked in the middle of either would wait for its end for ever.

They are here, and not with their users, because a fork that is waiting runs no hook that is added meanwhile.
"""

import os
from _thread import RLock
from contextlib import suppress

#: Held while one of the package's names is imported.
importing = RLock()
#: Held while a client makes its pool, during which its links have no connections yet.
making_pool = RLock()


def _before_fork() -> None:
    # The wait is limited because the import may itself be waiting for the thread that forks.
    importing.acquire(timeout=10)
    making_pool.acquire()


def _after_fork() -> None:
    making_pool.release()
    with suppress(RuntimeError):
        importing.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
