"""Eight threads sell a limited stock: unguarded, which oversells as on Redis, then by WATCH and by script."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import redis

import redlet

STOCK = 2_000
SELLERS = 8

r = redlet.Client()


def sell_unguarded() -> bool:
    """Reads the stock and writes it back, forgetting what other sellers did in between."""
    left = int(r.get("stock"))
    if left == 0:
        return False
    r.set("stock", left - 1)
    r.incr("sold")
    return True


def sell_by_watch() -> bool:
    """Reads the stock and writes it back, starting again if another seller changed it in between."""
    with r.pipeline() as pipe:
        while True:
            try:
                pipe.watch("stock")
                left = int(pipe.get("stock"))
                if left == 0:
                    return False
                pipe.multi()
                pipe.set("stock", left - 1)
                pipe.incr("sold")
                pipe.execute()
                return True
            except redis.WatchError:
                continue


take_one = r.register_script("""
    if tonumber(redis.call('get', KEYS[1])) == 0 then return 0 end
    redis.call('decr', KEYS[1])
    redis.call('incr', KEYS[2])
    return 1
""")


def sell_by_script() -> bool:
    """Checks and sells in one step, which nothing can come between."""
    return take_one(keys=["stock", "sold"]) == 1


def sell_out(sell: Callable[[], bool]) -> int:
    opening = threading.Barrier(SELLERS)

    def seller(_: int) -> int:
        opening.wait()
        return sum(iter(sell, False))

    r.mset({"stock": STOCK, "sold": 0})
    start = time.perf_counter()
    with ThreadPoolExecutor(SELLERS) as pool:
        sales = sum(pool.map(seller, range(SELLERS)))
    seconds = time.perf_counter() - start
    left, sold = map(int, r.mget("stock", "sold"))
    print(f"{sell.__name__}: {SELLERS} threads sold {sold:,} of {STOCK:,} in {seconds:.2f} s; {left} left")
    assert (sales, left) == (sold, 0)
    return sold


if __name__ == "__main__":
    # A race is a matter of chance, so it has a few tries.
    assert any(sell_out(sell_unguarded) > STOCK for _ in range(10))
    assert sell_out(sell_by_watch) == STOCK
    assert sell_out(sell_by_script) == STOCK
