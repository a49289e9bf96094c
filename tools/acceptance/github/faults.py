"""A GitHub that fails, limits or lags."""

import time
from datetime import datetime

from ..check import check, check_each, equal, has
from ..world import Json, World
from .hub import with_pull

LIMITS: dict[str, Json] = {
    "primary-on-a-read": {"kind": "primary_limit", "write": False},
    "primary-on-a-write": {"kind": "primary_limit", "write": True},
    "secondary-403": {"kind": "secondary_limit", "write": True, "status": 403},
    "secondary-429": {"kind": "secondary_limit", "write": False, "status": 429},
}

# Three records; the status comment, and two edits of it; and hiding the first round.
WRITES = 7


@check_each(["error-after", "drop-after", "error-before", "drop-before"])
def a_write_with_no_answer_is_posted_once(world: World, case: str) -> None:
    hub = with_pull(world)
    kind, when = case.split("-")
    hub.post("/faults", kind=kind, when=when, write=True, times=3)

    hub.assert_fixed_and_approved(hub.loop())

    equal(hub.authors(), ["alice"] * 4)
    # A copy that was posted and then deleted would show here.
    has(hub.counters(), faults=3, writes_applied=WRITES)


@check_each(LIMITS)
def a_short_rate_limit_is_waited_out(world: World, case: str) -> None:
    hub = with_pull(world)
    hub.post("/faults", seconds=2, **LIMITS[case])

    hub.assert_fixed_and_approved(hub.loop())

    has(hub.counters(), faults=1, early_retries=0, writes_applied=WRITES)


@check
def a_long_rate_limit_ends_the_run_and_loses_no_reply(world: World) -> None:
    hub = with_pull(world)
    hub.post("/faults", kind="primary_limit", write=True, seconds=3600)

    result = hub.loop(exits=3)

    assert abs(datetime.fromisoformat(result["resume_at"]).timestamp() - time.time() - 3600) < 60
    has(hub.counters(), early_retries=0)
    hub.control("DELETE", "/faults")
    hub.assert_fixed_and_approved(hub.loop())


@check
def a_head_that_trails_the_push_is_not_reviewed_again(world: World) -> None:
    hub = with_pull(world)
    hub.post("/settings", head_lag_ms=600_000)

    result = hub.loop()

    hub.assert_fixed_and_approved(result)
    assert hub.pull()["head"]["sha"] != result["head_sha"], "the head did not trail"
