"""A test cannot come to depend on an order that changes from one real Redis to the next."""

import pytest

import redlet

NAMES = [f"name{n}" for n in range(20)]
LONG = "x" * 100


def filled(client):
    client.mset(dict.fromkeys(NAMES, 1))
    for size, more in [("small", []), ("large", [LONG])]:
        client.hset(f"{size}-hash", mapping={name: name for name in NAMES + more})
        client.sadd(f"{size}-set", *NAMES, *more)
    client.response_callbacks.clear()
    return lambda command: client.execute_command(*command.split())


@pytest.mark.parametrize(
    "command",
    [
        *["KEYS *", "SCAN 0 COUNT 100", "CONFIG GET *-max-*", "SUNION small-set", "SDIFF small-set"],
        *["HGETALL large-hash", "HKEYS large-hash", "HVALS large-hash", "HSCAN large-hash 0 COUNT 100"],
        *["SMEMBERS large-set", "SSCAN large-set 0 COUNT 100", "SINTER large-set"],
    ],
)
def test_the_order_of_a_hash_table_follows_the_seed_alone(command):
    def reply(seed):
        return filled(redlet.Client(engine=redlet.Engine(seed=seed), protocol=2))(command)

    assert reply(None) != reply(None)
    assert reply(1) == reply(1)


def test_a_large_hashs_fields_and_values_come_in_one_order(connect):
    call = filled(connect(protocol=2))
    both = call("HGETALL large-hash")
    assert call("HKEYS large-hash") == call("HVALS large-hash") == both[::2] == both[1::2]


def test_small_collections_and_sets_of_integers_keep_their_order(connect):
    call, names = filled(connect(protocol=2)), [name.encode() for name in NAMES]
    assert (
        call("HKEYS small-hash") == call("SMEMBERS small-set") == call("SINTER large-set small-set") == names
    )
    call("SADD odd 9 7 5 3 1")
    call("SADD even 8 6 4 2")
    assert call("SUNION odd even absent") == [b"%d" % n for n in range(1, 10)]
