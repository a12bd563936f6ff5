"""When two replies are the same."""

import math
import re

from differential.wire import Many

# Sizes, times and background work, which are each server's own.
UNREPEATABLE = re.compile(
    r"\+(.*_mb|.*_time|.*_avg|total_indexing_time|memory|cleaning|number_of_uses|num_records|total_inverted_index_blocks|flat_buffer_size|marked_deleted|direct_hnsw_insertions)"
)
# The order of a sum decides its last bits.
TOLERANCE = 1e-11


def number(reply):
    try:
        return float(reply.removeprefix(",") if isinstance(reply, str) else reply.removeprefix(b"#"))
    except (ValueError, AttributeError):
        return None


def in_any_order(reply):
    """For suggestions, of which those that tie come in no set order."""
    if not isinstance(reply, Many):
        return reply
    items = list(map(in_any_order, reply.items))
    return Many(
        reply.kind, sorted(items, key=repr) if all(isinstance(item, Many) for item in items) else items
    )


def same(want, got):
    if want == got:
        return True
    if isinstance(want, Many) and isinstance(got, Many):
        labels = ["", *want.items]
        return (want.kind, len(want.items)) == (got.kind, len(got.items)) and all(
            same(one, other) or (isinstance(label, str) and UNREPEATABLE.fullmatch(label))
            for label, one, other in zip(labels, want.items, got.items, strict=False)
        )
    one, other = number(want), number(got)
    return None not in (one, other) and one != other and math.isclose(one, other, rel_tol=TOLERANCE)
