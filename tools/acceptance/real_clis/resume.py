"""A usage limit in the middle of a fix."""

from .. import story
from ..check import check_each, equal, has
from ..world import World
from .models import FIX_COMMAND, FIX_PROMPT, PAIRS, REVIEW_PROMPT, Models, Pair, rule
from .repository import plant_bug


@check_each(PAIRS)
def resume_finishes_a_fix_that_a_usage_limit_stopped(world: World, pair: Pair) -> None:
    plant_bug(world)
    limit = {"error": "usage_limit", "reset_seconds": 3600}
    rules = [
        rule(pair.reviewer, [REVIEW_PROMPT, "Round 1."], {"json": story.objection()}),
        rule(pair.coder, FIX_PROMPT, {"shell": FIX_COMMAND}, limit) | {"times": 1},
        # It edits nothing, so the fix can only be the first turn's.
        rule(pair.coder, FIX_PROMPT, {"json": story.followup(["item-1"])}),
        rule(pair.reviewer, [REVIEW_PROMPT, "Round 2.", "return a + b"], {"json": story.approval(["item-1"])}),
    ]
    models = Models(world, rules)
    world.env["CLAUDE_CODE_OAUTH_TOKEN"] = world.env.pop("ANTHROPIC_API_KEY")

    has(world.agent_loop("review", *pair.flags(), exits=3), stop_reason="quota", round_number=1)
    asked = len(models.requests(pair.coder))
    has(world.agent_loop("resume", exits=3)["runs"][0], resumed=False)
    equal(len(models.requests(pair.coder)), asked)

    [run] = world.agent_loop("resume", "--now")["runs"]

    has(run["result"], stop_reason="approved", round_number=2)
    equal((world.work / story.FILE).read_text(), story.FIXED)
    equal(sum("Round 1." in request["prompt"] for request in models.requests(pair.reviewer)), 1)
    equal(world.agent_loop("resume")["runs"], [])
