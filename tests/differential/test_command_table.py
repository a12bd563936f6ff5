"""The command table says what real Redis says of every command and subcommand."""

from contextlib import closing
from urllib.parse import urlsplit

from differential.catalog import plain
from differential.wire import Connection


def described(port):
    """Each command's arity, flags, key range, categories, tips, key specs, release, group and module."""
    with closing(Connection(port)) as connection:
        connection.call("HELLO", "3")
        rows, docs = plain(connection.call("COMMAND")), plain(connection.call("COMMAND", "DOCS"))
    docs |= {name: sub for top in docs.values() for name, sub in top.get("subcommands", {}).items()}
    found = {}
    for name, *facts, specs, _ in (row for top in rows for row in [top, *top[9]]):
        specs = [{field: value for field, value in spec.items() if field != "notes"} for spec in specs]
        # Some modules give no release for some commands.
        since = docs[name].get("since") if "." not in name else None
        found[name] = [*facts, specs, since, docs[name]["group"], docs[name].get("module")]
    return found


def test_the_table_agrees_with_real_redis(real_redis_url, redlet_engine):
    real = described(urlsplit(real_redis_url).port)
    with redlet_engine.serve() as server:
        ours = described(server.port)
    # The real server may lack a module, and a real module has commands for its own cluster and debugging.
    modules = {facts[-1] for facts in real.values()}
    ours = {name: facts for name, facts in ours.items() if facts[-1] in modules}
    assert ours == {name: facts for name, facts in real.items() if name in ours or "." not in name}
    assert len(real) > 400
