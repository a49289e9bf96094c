"""A service that refuses, and a model that ignores the format."""

import time
from datetime import datetime

from .. import story
from ..check import check_each, equal, has
from ..world import Json, World
from .models import REVIEW_PROMPT, SEATS, Models, rule
from .repository import plant_bug

REPAIR_PROMPT = "The reply below was meant to be JSON"
RESET_SECONDS = 3600


def review(world: World, cli: str, exits: int) -> Json:
    plant_bug(world)
    return world.agent_loop("review", "--review-only", "--reviewer", SEATS[cli], exits=exits)


@check_each(SEATS)
def a_refused_key_ends_the_run_at_once(world: World, cli: str) -> None:
    models = Models(world, [rule(cli, REVIEW_PROMPT, {"error": "auth"})])

    result = review(world, cli, exits=6)

    # Left alone, claude retries for three minutes.
    assert time.time() - models.requests(cli)[0]["time"] < 15
    has(result, stop_reason="unavailable", ready_to_merge=False, unavailable_reviewers=[cli.title()])
    equal([failure["cause"] for failure in result["failures"]], ["auth"])


@check_each(SEATS)
def a_usage_limit_says_when_to_resume(world: World, cli: str) -> None:
    models = Models(world, [rule(cli, REVIEW_PROMPT, {"error": "usage_limit", "reset_seconds": RESET_SECONDS})])
    # claude reports such a limit only on a subscription.
    world.env["CLAUDE_CODE_OAUTH_TOKEN"] = world.env.pop("ANTHROPIC_API_KEY")
    # codex prints a local time with no zone.
    world.env["TZ"] = "JST-9"

    result = review(world, cli, exits=3)

    has(result, stop_reason="quota", ready_to_merge=False)
    [request] = models.requests(cli)
    # gemini names no time, and the guess is an hour too.
    wait = datetime.fromisoformat(result["resume_at"]).timestamp() - request["time"]
    assert abs(wait - RESET_SECONDS) <= 120, f"it would resume after {wait} s"
    equal("is a guess" in result["failures"][0]["message"], cli == "gemini")


@check_each(SEATS)
def prose_gets_one_repair_turn(world: World, cli: str) -> None:
    prose = f"I cannot approve this. High: {story.TITLE}, in {story.FILE}. {story.DETAIL}"
    rules = [rule(cli, [REPAIR_PROMPT, prose], {"json": story.objection()}), rule(cli, REVIEW_PROMPT, {"text": prose})]
    models = Models(world, rules)

    result = review(world, cli, exits=4)

    equal([item["title"] for item in result["blocking_items"]], [story.TITLE])
    equal(sum(REPAIR_PROMPT in request["prompt"] for request in models.requests(cli)), 1)
    has(result["usage"]["totals"], call_count=2)
