"""Vector search with a filter, and no server. Run it with `pytest examples/redis_vector_search.py`."""

from array import array

import redis
from redis.commands.search.field import TagField, VectorField
from redis.commands.search.query import Query

NOTES = {
    "soup": ("food", [0.9, 0.1, 0.0]),
    "stew": ("food", [0.7, 0.3, 0.1]),
    "ladle": ("tool", [1.0, 0.0, 0.0]),
    "cake": ("food", [0.0, 0.2, 0.9]),
}


def nearest(r: redis.Redis, embedding: list[float], topic: str) -> list[str]:
    query = Query("@topic:{$topic}=>[KNN 2 @embedding $vector AS distance]").sort_by("distance")
    found = r.ft("notes").search(query, {"topic": topic, "vector": array("f", embedding).tobytes()})
    return [document.id for document in found.docs]


def test_the_nearest_notes_on_a_topic_come_first(redlet_client: redis.Redis) -> None:
    options = {"TYPE": "FLOAT32", "DIM": 3, "DISTANCE_METRIC": "COSINE"}
    redlet_client.ft("notes").create_index([TagField("topic"), VectorField("embedding", "HNSW", options)])
    for name, (topic, embedding) in NOTES.items():
        redlet_client.hset(name, mapping={"topic": topic, "embedding": array("f", embedding).tobytes()})

    assert nearest(redlet_client, [1.0, 0.0, 0.0], "food") == ["soup", "stew"]
