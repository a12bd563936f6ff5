"""JSON documents: an order of two items, and one of a thousand."""

from __future__ import annotations

from bench.peers import FAKEREDIS
from bench.report import Goal
from bench.rows import Row

ORDER = {"id": 1017, "state": "new", "items": [{"sku": "pen", "count": 2}, {"sku": "ink", "count": 1}]}
ITEMS = [{"sku": f"item {n}", "count": n % 90, "price": n / 8, "tags": ["a", "b"]} for n in range(1000)]


def _rows(size: str, document: object) -> list[Row]:
    stored = f"document = {document}\nawait r.json().set('doc', '$', document)"
    statements = {
        "JSON.GET of all": "await r.json().get('doc')",
        "JSON.SET of a member": "await r.json().set('doc', '$.items[1].count', 5)",
        "JSON.GET of a member": "await r.json().get('doc', '$.items[1].sku')",
        "JSON.GET with a filter": "await r.json().get('doc', '$.items[?(@.count==1)].sku')",
        "JSON.NUMINCRBY": "await r.json().numincrby('doc', '$.items[1].count', 1)",
        "JSON.ARRAPPEND, ARRPOP": "await r.json().arrappend('doc', '$.items', 'x')\n"
        "await r.json().arrpop('doc', '.items')",
    }
    whole = Row(
        f"JSON.SET of all, {size}", "await r.json().set('doc', '$', document)", stored, copies=document
    )
    return [whole, *(Row(f"{name}, {size}", statement, stored) for name, statement in statements.items())]


TITLE = "JSON"
ROWS = [*_rows("small", ORDER), *_rows("large", {"items": ITEMS})]
GOALS = [Goal("JSON", FAKEREDIS, 20)]
