"""Django's cache on redlet. Run it with `pytest examples/django_cache.py`."""

import django
from django.conf import settings
from django.core.cache import cache

settings.configure(
    CACHES={
        "default": {
            "BACKEND": "django.core.cache.backends.redis.RedisCache",
            "LOCATION": "redis://:secret@cache.invalid:6379/1",
        }
    }
)
django.setup()


def price(item: str, catalogue: dict[str, int]) -> int:
    """An item's price, which is looked up at most once in five minutes."""
    return cache.get_or_set(f"price:{item}", lambda: catalogue[item], timeout=300)


def test_a_new_price_shows_after_five_minutes(redlet_patch):
    assert price("tea", {"tea": 3}) == 3
    redlet_patch.clock.advance(240)
    assert price("tea", {"tea": 4}) == 3
    redlet_patch.clock.advance(61)
    assert price("tea", {"tea": 4}) == 4


def test_each_test_starts_with_an_empty_cache(redlet_patch):
    assert price("tea", {"tea": 5}) == 5
