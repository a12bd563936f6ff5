"""What the engine has to tell Python: errors, their notes, and the lines that scripts log."""

import logging
import sys

from redis import exceptions

from redlet import _redis_py

_LOG_LEVELS = (logging.DEBUG, logging.DEBUG, logging.INFO, logging.WARNING)


class ScriptTimeout(exceptions.TimeoutError):
    """A script was ended for outlasting its client's socket_timeout. It is never retried."""


def script_timeout(seconds: float) -> ScriptTimeout:
    return ScriptTimeout(
        f"Timeout: the script ran for longer than socket_timeout ({seconds:g} s) and was ended"
    )


def response_error(text: str, note: str | None) -> Exception | None:
    """The exception for an error reply, or None for one that costs the connection."""
    error = _redis_py.parse_error(text)
    return with_note(error, note) if isinstance(error, exceptions.ResponseError) else None


def with_note(error: Exception, note: str | None) -> Exception:
    if note and sys.version_info >= (3, 11):
        error.add_note(note)
    return error


def log_from_script(level: int, message: bytes) -> None:
    logging.getLogger("redlet").log(_LOG_LEVELS[level], "%s", message.decode(errors="backslashreplace"))


def run_pending() -> None:
    """Entering any Python function runs the signal handlers that are due."""
