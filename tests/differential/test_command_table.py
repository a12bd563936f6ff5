"""The command table says what real Redis says of every command and subcommand."""

from contextlib import closing
from urllib.parse import urlsplit

from differential.catalog import plain
from differential.wire import Connection


def described(port):
    """Each command's arity, flags, key range, categories, tips, key specifications, release and group."""
    with closing(Connection(port)) as connection:
        connection.call("HELLO", "3")
        rows, docs = plain(connection.call("COMMAND")), plain(connection.call("COMMAND", "DOCS"))
    docs |= {name: sub for top in docs.values() for name, sub in top.get("subcommands", {}).items()}
    found = {}
    for name, *facts, specs, _ in (row for top in rows for row in [top, *top[9]]):
        if docs[name]["group"] != "module":
            specs = [{field: value for field, value in spec.items() if field != "notes"} for spec in specs]
            found[name] = [*facts, specs, docs[name]["since"], docs[name]["group"]]
    return found


def test_the_table_agrees_with_real_redis(real_redis_url, redlet_engine):
    real = described(urlsplit(real_redis_url).port)
    with redlet_engine.serve() as server:
        assert described(server.port) == real
    assert len(real) > 400
