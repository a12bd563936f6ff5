"""What an interpreter knows of the patch under which it was started."""

from __future__ import annotations

#: Holds the path at which the process with the patch answers.
VARIABLE = "REDLET_PATCH"
#: The client libraries that a patch covers.
PACKAGES = ("redis", "valkey")

path: str | None = None
