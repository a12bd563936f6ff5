"""Reads all that a server holds, in a form that two servers can be compared by."""

# Two come from the clock. The last repeats the entries, but is a huge ID in an empty stream from Redis 6.2.
NOT_COMPARED = {b"seen-time", b"active-time", b"recorded-first-entry-id"}


def raw(client):
    """The client, without redis-py's reshaping of replies."""
    client.response_callbacks.clear()
    return client.execute_command


def stream_value(reply, name=None):
    if isinstance(reply, dict):
        return {key: stream_value(value, key) for key, value in reply.items() if key not in NOT_COMPARED}
    if name == b"pending":
        return [[*row[:-2], row[-1]] for row in reply]
    return [stream_value(item) for item in reply] if isinstance(reply, list) else reply


def value_of(call, key):
    """`call` must speak RESP3."""
    match call("TYPE", key):
        case b"string":
            return call("GET", key)
        case b"list":
            return call("LRANGE", key, 0, -1)
        case b"set":
            return sorted(call("SMEMBERS", key))
        case b"zset":
            return call("ZRANGE", key, 0, -1, "WITHSCORES")
        case b"hash":
            fields = sorted(call("HGETALL", key).items())
            return [(field, value, call("HPEXPIRETIME", key, "FIELDS", 1, field)) for field, value in fields]
        case b"stream":
            return stream_value(call("XINFO", "STREAM", key, "FULL", "COUNT", 0))
        case b"array":
            return call("ARSCAN", key, 0, 2**64 - 2), call("ARNEXT", key)
        case other:
            raise AssertionError(f"{key} has type {other}")


def contents(client):
    call = raw(client)
    found = {"functions": call("FUNCTION", "LIST", "WITHCODE")}
    for db in (15, 0):
        call("SELECT", db)
        for key in call("KEYS", "*"):
            found[db, key] = (value_of(call, key), call("PEXPIRETIME", key), call("OBJECT", "ENCODING", key))
    return found
