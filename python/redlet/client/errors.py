"""How a link that runs out of time says so."""

from redlet._native import Link


class ScriptEnded(Exception):
    """The cause of a timeout after which the script must not be tried again."""


def timeout_of(link: Link, kind: type[BaseException]) -> BaseException:
    error = kind("timed out")
    if link.runaway:
        error.__cause__ = ScriptEnded(link.runaway)
    return error


def caused_by(error: BaseException | None, kind: type[BaseException]) -> BaseException | None:
    """The exception of that kind among those that led to this one."""
    while error is not None and not isinstance(error, kind):
        error = error.__cause__ or error.__context__
    return error
