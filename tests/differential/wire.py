"""A RESP connection that keeps every distinction on the wire."""

import socket
import struct
from typing import ClassVar, NamedTuple

from support.replay import quoted

CLOSED = "closed"
SILENT = "no reply"


class Many(NamedTuple):
    """An array (*), set (~), push (>) or map (%). A map's keys and values alternate."""

    kind: str
    items: list


def is_error(reply):
    return isinstance(reply, str) and reply.startswith("-")


def show(reply):
    """A reply as a transcript spells it."""
    if isinstance(reply, bytes):
        return quoted(reply)
    if isinstance(reply, int):
        return f":{reply}"
    if not isinstance(reply, Many):
        return str(reply)
    items = [show(item) for item in reply.items]
    if reply.kind == "%":
        return "{" + ", ".join(f"{k}: {v}" for k, v in zip(items[::2], items[1::2], strict=True)) + "}"
    return {"*": "", "~": "set", ">": "push"}[reply.kind] + "[" + ", ".join(items) + "]"


class Connection:
    """Commands are sequences of Latin-1 words. Replies are bytes, int, Many, or text as in a transcript."""

    #: What stands for a node's address in a redirection, so that two clusters can be compared.
    names: ClassVar[dict] = {}

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=5)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Closing by reset keeps a long run from using up the local ports.
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.stream = self.socket.makefile("rb")
        self.ended = None

    def send(self, *commands):
        requests = (f"*{len(c)}\r\n" + "".join([f"${len(w)}\r\n{w}\r\n" for w in c]) for c in commands)
        try:
            self.socket.sendall("".join(requests).encode("latin-1"))
        except ConnectionError:
            self.ended = CLOSED

    def read(self):
        try:
            return self.ended or self._parse()
        except TimeoutError:
            self.ended = SILENT
        except ConnectionError:
            self.ended = CLOSED
        return self.ended

    def call(self, *command):
        self.send(command)
        return self.read()

    def _parse(self):
        line = self.stream.readline()
        if not line:
            raise ConnectionResetError
        kind = chr(line[0])
        if kind == ":":
            return int(line[1:])
        if line.startswith((b"-MOVED ", b"-ASK ")):
            redirection, _, address = line[:-2].decode().rpartition(" ")
            return f"{redirection} {self.names.get(address, address)}"
        if kind not in "$=*~>%":
            return "null" if kind == "_" else line[:-2].decode(errors="backslashreplace")
        size = int(line[1:])
        if size < 0:
            return "nil" if kind == "$" else "nil-array"
        if kind in "$=":
            data = self.stream.read(size + 2)[:-2]
            return data if kind == "$" else "=" + quoted(data)
        return Many(kind, [self._parse() for _ in range(size * 2 if kind == "%" else size)])

    def close(self):
        self.stream.close()
        self.socket.close()
