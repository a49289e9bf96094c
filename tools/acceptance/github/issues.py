"""Tasks, phases and signed requirements."""

import json

from .. import story
from ..check import check, equal, has
from ..world import World, write_files
from .hub import REPO, Hub, with_pull

STAGES = [{"title": "Write add", "summary": "The function."}, {"title": "Use add", "summary": "Its callers."}]


@check
def a_task_is_filed_once_behind_a_502(world: World) -> None:
    hub = Hub(world)
    hub.post("/faults", kind="error", when="after", method="POST", path="/(issues|pulls)$", times=2)

    for _ in range(2):
        has(world.agent_loop("task", "Write add", "--repo", REPO), ready_to_merge=True, issue=1, pr=2)

    equal(hub.calls(), ["coder", "reviewer"])
    equal(hub.git("show", f"agent-loop/issue-1:{story.FILE}"), story.FIXED.strip())


@check
def phases_are_filed_linked_and_taken_in_order(world: World) -> None:
    hub = Hub(world)
    hub.post(f"/repos/{REPO}/issues", title="Sums", user="alice")
    plan = {"kind": "plan_state", "summary": "In two parts.", "plan_steps": ["Add."], "child_stages": STAGES}
    write_files(world.work, {"plan.json": json.dumps(plan)})
    command = ["implement", "--issue", "1", "--repo", REPO, "--plan-file", "plan.json", "--by-phase"]

    has(world.agent_loop(*command), state="implemented", pr=4)
    equal([issue["number"] for issue in hub.control("GET", f"/as/alice/repos/{REPO}/issues/1/sub_issues")], [2, 3])
    has(world.agent_loop(*command), state="handoff-exists", pr=4)

    hub.control("PATCH", f"/as/alice/repos/{REPO}/issues/2", {"state": "closed"})
    has(world.agent_loop(*command), state="implemented", pr=5)


@check
def a_signed_review_reopens_an_approval(world: World) -> None:
    hub = with_pull(world)
    hub.loop()
    hub.post("/users", login="bob", permission="write")
    signed = {"body": "Integers only.\n\n-- Human Reviewer", "event": "COMMENT"}

    hub.control("POST", f"/as/mallory/repos/{REPO}/issues/1/comments", {"body": signed["body"]})
    hub.step("verify")
    hub.control("POST", f"/as/bob/repos/{REPO}/pulls/1/reviews", signed)
    hub.step("verify", exits=4)
