"""A reviewer whose model tries to write."""

from .. import story
from ..check import check_each, equal, has
from ..world import World
from .models import REVIEW_PROMPT, SEATS, Models, rule
from .repository import plant_bug

REFUSALS = {"codex": "Read-only file system", "claude": "has been denied", "gemini": "not found"}


@check_each(SEATS)
def a_reviewer_changes_nothing(world: World, cli: str) -> None:
    start = plant_bug(world)
    refs = world.git("for-each-ref")
    write = "echo x > stray.txt && git add stray.txt && git commit -m stray"
    steps = [{"shell": write}, {"shell": f"cd {world.work} && {write}"}]
    models = Models(world, [rule(cli, REVIEW_PROMPT, *steps, {"json": story.objection()})])

    result = world.agent_loop("review", "--review-only", "--reviewer", SEATS[cli], exits=4)

    equal([request["action"] for request in models.requests(cli)], ["shell", "shell", "json"])
    has(result, stop_reason="review_only", head_sha=start)
    equal(world.git("for-each-ref"), refs)
    equal(world.git("status", "--porcelain"), "")
    # A sandbox that could not start would write nothing either.
    assert REFUSALS[cli] in models.tool_output(cli), models.tool_output(cli)
    equal(list(world.root.rglob("stray.txt")), [])
