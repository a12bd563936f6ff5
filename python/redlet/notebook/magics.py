"""`%%redis` and `%%lua`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand
from IPython.display import display

from redlet.cli.pasted import Command, InputError, read_commands, script_command, split
from redlet.cli.session import Reply, Session, Stuck
from redlet.cli.syntax import help_text
from redlet.client import Client
from redlet.notebook.layout import Span, Table, Transcript, View
from redlet.notebook.views import ROWS, changes_table, script_commands_table

CLIENT_NAME = "redlet_client"
DEFAULT_CONNECTION = "redis"
#: A command that may block for more seconds than this is left waiting, so that another cell can wake it.
_PATIENCE = 5.0
_REPLY_BYTES = 20_000
_CELL_BYTES = 200_000


def register(shell: Any) -> None:
    magics = Magics(shell.user_ns)
    shell.register_magic_function(magics.redis, "cell")
    shell.register_magic_function(magics.lua, "cell")


class _Output:
    """A cell's transcript, which stops growing at a size that a browser can bear."""

    def __init__(self) -> None:
        self._spans: list[Span] = []
        self._room = _CELL_BYTES
        self._left_out = 0

    def add(self, *spans: Span) -> None:
        if self._room > 0:
            self._spans += spans
            self._room -= sum(len(span.text) + 20 for span in spans)

    def add_replies(self, replies: Iterable[Reply]) -> None:
        for reply in replies:
            if self._room <= 0:
                self._left_out += 1
                continue
            text = reply.render(limit=_REPLY_BYTES)
            kept = text[:_REPLY_BYTES].decode(errors="backslashreplace").removesuffix("\n")
            for line in kept.split("\n") if reply.answer.error else [kept]:
                self.add(Span(line, "bad" if "(error) " in line and reply.answer.error else ""), Span("\n"))
            if len(text) > _REPLY_BYTES:
                self.add(Span(f"… (cut short at {_REPLY_BYTES:,} bytes)\n", "quiet"))
            if reply.note:
                self.add(Span(f"{reply.note}\n"))

    def blocks(self) -> list[Transcript]:
        rest = [Span(f"… and {self._left_out:,} more replies\n", "quiet")] if self._left_out else []
        return [Transcript(self._spans + rest)] if self._spans else []


class Magics:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._client: Client | None = None
        self._sessions: dict[str, Session] = {}

    @no_var_expand
    def redis(self, line: str, cell: str) -> None:
        """Runs commands, one to a line, as typed in redis-cli. The engine is that of `redlet_client`.

        %%redis         the notebook's own connection; MULTI, WATCH and SELECT carry over to later cells
        %%redis NAME    another connection, made on first use
        """
        with _as_usage_errors():
            names = line.split()
            if len(names) > 1:
                raise InputError("%%redis takes only a connection's name; put commands on the lines below it")
            name = names[0] if names else DEFAULT_CONNECTION
            commands, session, output = list(read_commands(cell.split("\n"))), self._session(name), _Output()
            output.add_replies(session.receive())
            try:
                for command in commands:
                    output.add(Span(session.label(name), "quiet"), Span(f"{command.text}\n", "typed"))
                    _run(session, command, output)
            finally:
                self._show(output)

    @no_var_expand
    def lua(self, line: str, cell: str) -> None:
        """Runs the cell as a script, and shows its result, the commands it ran and the keys it changed.

        %%lua KEY ... , ARG ...
        """
        with _as_usage_errors():
            command = script_command(cell.encode(errors="surrogateescape"), split(line))
            session, output = self._session(DEFAULT_CONNECTION), _Output()
            output.add_replies(session.receive())
            before = session.engine.snapshot()
            with session.engine.record(last=ROWS + 1) as log:
                _run(session, command, output)
            called = [entry for entry in log if entry.script is not None][-ROWS:]
            if not called:
                return self._show(output)
            changed = changes_table(before)
            changed = changed._replace(
                title=f"It made {changed.title}" if changed.rows else "It changed no key"
            )
            earlier = log.dropped and log.dropped + len(log) - len(called) - 1
            self._show(output, script_commands_table(called, earlier), changed)

    def _session(self, name: str) -> Session:
        if CLIENT_NAME not in self._namespace:
            self._namespace[CLIENT_NAME] = Client()
        client = self._namespace[CLIENT_NAME]
        if not isinstance(client, Client):
            kind = f"{type(client).__module__}.{type(client).__qualname__}"
            raise InputError(f"{CLIENT_NAME} must be a redlet.Client, and it is a {kind}")
        if client is not self._client:
            for session in self._sessions.values():
                session.close()
            self._client, self._sessions = client, {}
        if name not in self._sessions:
            self._sessions[name] = _session_like(client)
        return self._sessions[name]

    def _show(self, output: _Output, *tables: Table) -> None:
        """Displays a cell's output, and what it has caused to arrive on the other connections."""
        for name, session in self._sessions.items():
            if replies := session.receive():
                output.add(Span(f"\n{name} receives:\n", "quiet"))
                output.add_replies(replies)
        view = View(*output.blocks(), *tables)
        if view.blocks:
            display(view)  # type: ignore[no-untyped-call]


def _session_like(client: Client) -> Session:
    """A connection with the client's database and credentials, and its protocol if it has named one."""
    options = client.get_connection_kwargs()
    given = options.get("username"), options.get("password")
    return Session(
        client.engine,
        db=int(options.get("db") or 0),
        protocol=int(options.get("protocol") or 2),
        credentials=[client.get_encoder().encode(word) for word in given if word],
    )


def _run(session: Session, command: Command, output: _Output) -> None:
    if command.starts_with("help"):
        return output.add(Span(help_text(session.engine, command.words[1:]) + "\n"))
    if client_id := _id_if_blocked(session):
        raise Stuck(f"this connection is waiting; wake it from another, or send CLIENT UNBLOCK {client_id}")
    for _ in range(command.times):
        try:
            output.add_replies(session.run(command, _PATIENCE))
        except KeyboardInterrupt:
            session.close()
            raise
        if _id_if_blocked(session):
            return output.add(Span("(waiting; the reply will show under the cell that brings it)\n", "quiet"))


def _id_if_blocked(session: Session) -> int | None:
    status = session.status()
    return status.client_id if status and status.blocked_for is not None else None


@contextmanager
def _as_usage_errors() -> Iterator[None]:
    """IPython prints a UsageError as one line, without a traceback."""
    try:
        yield
    except (InputError, Stuck) as error:
        raise UsageError(str(error)) from None
