"""What an engine needs of the Python program around it."""

import logging
import sys
import threading
import time
from types import SimpleNamespace

from redlet import _host_time, _native

_LOG_LEVELS = (logging.DEBUG, logging.DEBUG, logging.INFO, logging.WARNING)


def explain(error: BaseException, note: str) -> None:
    """Adds to what an exception shows."""
    if sys.version_info >= (3, 11):
        error.add_note(note)
    else:
        error.args = (*error.args, note)


def _log(level: int, message: bytes) -> None:
    logging.getLogger("redlet").log(_LOG_LEVELS[level], "%s", message.decode(errors="backslashreplace"))


def _run_signal_handlers() -> None:
    """Entering any Python function runs those that are due."""


HOST = _native.Host(
    SimpleNamespace(
        # `threading.active_count()` would cost more than a command.
        live_threads=vars(threading)["_active"],
        time_module=vars(time),
        pretended_microseconds=_host_time.pretended_microseconds,
        log=_log,
        explain=explain,
        run_signal_handlers=_run_signal_handlers,
    )
)
