"""A review bot's threads."""

from typing import Any

from .. import story
from ..check import check, equal, has
from ..world import Json, World
from .hub import BRANCH, REPO, Hub, with_pull

BOT = "gemini-code-assist[bot]"
LINE = next(number for number, line in enumerate(story.BUGGY.splitlines(), 1) if "a - b" in line)


def open_thread(hub: Hub, text: str, severity: str = "high", **fields: object) -> None:
    body = f"![{severity}](https://example.com/{severity}.svg)\n\n{text}"
    hub.post(f"/repos/{REPO}/pulls/1/threads", user=BOT, path=story.FILE, line=LINE, body=body, **fields)


def threads(hub: Hub, *flags: str, exits: int = 0) -> Json:
    waits = ["--interval", "0.1", "--quiet-period", "0", "--timeout", "1"]
    return hub.world.agent_loop("threads", "1", "--repo", REPO, *waits, *flags, exits=exits)


def pass_the_head(hub: Hub) -> None:
    review = {"event": "COMMENT", "body": "I have no feedback to provide.", "commit_id": hub.git("rev-parse", BRANCH)}
    hub.control("POST", f"/as/{BOT}/repos/{REPO}/pulls/1/reviews", review)


def bodies(posts: Any, text: str) -> list[str]:
    return [post["body"] for post in posts if text in post["body"]]


@check
def a_thread_is_fixed_answered_and_resolved(world: World) -> None:
    hub = with_pull(world)
    reason = "This is on purpose, and the callers rely on it."
    open_thread(hub, "It subtracts.", replies=[{"user": "mallory", "body": reason}] * 25)
    open_thread(hub, "Rename it.", "low", replies=[{"user": "alice", "body": reason}])
    hub.post("/settings", head_lag_ms=300)
    hub.post("/faults", kind="error", when="after", path="replies")

    has(threads(hub, "--sticky-receipt", exits=6), outcome="fixed_pending_confirmation", threads_resolved=1)
    pass_the_head(hub)
    has(threads(hub, "--sticky-receipt"), outcome="clean", cycles_used=1, threads=[])

    pull = hub.pull()
    equal(hub.calls(), ["coder"])
    equal(len(bodies(pull["threads"][0]["comments"], f"Fixed in {hub.git('rev-parse', BRANCH)}")), 1)
    equal(len(bodies(pull["comments"], "/gemini review")), 1)
    equal(["DONE" in body for body in bodies(pull["comments"], "AGENT_LOOP_RECEIPT")], [True])


@check
def two_hundred_and_fifty_threads(world: World) -> None:
    hub = with_pull(world)
    for number in range(250):
        open_thread(hub, f"Problem {number}.", "critical" if number == 249 else "low")

    listed = threads(hub, "--list")["threads"]

    equal((len(listed), listed[0]["severity"]), (250, "critical"))
    has(hub.counters(), writes=0)
    has(threads(hub, "--max-rereview-requests", "0", exits=4), outcome="capped")
