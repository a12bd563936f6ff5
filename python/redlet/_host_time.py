"""The time that freezegun or time-machine pretends it is."""

import sys
import time


def may_be_pretended() -> bool:
    return "freezegun" in sys.modules or "time_machine" in sys.modules


def stops_event_loops() -> bool:
    """Whether freezegun has replaced the clock that asyncio's timers go by."""
    return time.monotonic is getattr(sys.modules.get("freezegun.api"), "fake_monotonic", None)


def pretended_microseconds() -> int | None:
    """The time since the epoch, or None if the wall clock is telling the truth."""
    freezegun = sys.modules.get("freezegun.api")
    if freezegun and time.time is getattr(freezegun, "fake_time", None) and freezegun.freeze_factories:
        # Calling time.time() would tell the truth in some threads, and use up a step of auto_tick_seconds.
        frozen = freezegun.freeze_factories[-1]
        moment = frozen() if isinstance(frozen, freezegun.TickingDateTimeFactory) else frozen.time_to_freeze
        return int((moment - freezegun.real_datetime(1970, 1, 1)) // moment.resolution)
    escape_hatch = getattr(sys.modules.get("time_machine"), "escape_hatch", None)
    if escape_hatch and escape_hatch.is_travelling():
        return time.time_ns() // 1000
    return None
