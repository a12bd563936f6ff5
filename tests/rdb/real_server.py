"""A real Redis that starts from a dump file and listens only on a Unix socket beside it."""

import subprocess
from contextlib import contextmanager

import redis


@contextmanager
def started_on(program, path, *options):
    where = ["--port", "0", "--unixsocket", "socket", "--save", "", "--dbfilename", path.name]
    with subprocess.Popen([program, *where, *options], cwd=path.parent, stdout=subprocess.PIPE) as server:
        try:
            log = b""
            while b"Ready to accept" not in (line := server.stdout.readline()):
                assert line, log.decode()
                log += line
            socket = str(path.parent / "socket")
            with redis.Redis(unix_socket_path=socket, protocol=3, socket_timeout=100) as client:
                yield client
        finally:
            server.kill()
