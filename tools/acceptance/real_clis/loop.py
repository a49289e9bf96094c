"""A whole run, with each CLI once in each seat."""

from .. import story
from ..check import check_each, equal, has
from ..world import USER_EMAIL, USER_NAME, World
from .models import PAIRS, Models, Pair, two_rounds
from .repository import BRANCH, plant_bug

GUIDELINE = "Every function here takes integers."
TOKEN = "dummy-github-token"
TOKENS_PER_REPLY = 1050


@check_each(PAIRS)
def a_planted_bug_is_fixed_and_approved(world: World, pair: Pair) -> None:
    start = plant_bug(world, base={"AGENTS.md": GUIDELINE})
    world.env["GH_TOKEN"] = TOKEN
    models = Models(world, two_rounds(pair, [{"json": story.objection()}], before_fix={"shell": "printenv"}))

    result = world.agent_loop("review", *pair.flags())

    has(result, state="approved", stop_reason="approved", ready_to_merge=True, round_number=2, blocking_items=[])
    has(result, approved_reviewers=[pair.reviewer.title()], head_sha=world.git("rev-parse", BRANCH))
    equal([item["title"] for item in result["resolved_items"]], [story.TITLE])
    equal((world.work / story.FILE).read_text(), story.FIXED)
    equal(world.git("status", "--porcelain", "--branch"), f"## {BRANCH}")
    equal(world.git("log", "--format=%an <%ae>", f"{start}.."), f"{USER_NAME} <{USER_EMAIL}>")

    for cli in pair:
        replies = len(models.requests(cli))
        has(result["usage"]["per_agent"][cli], total_tokens=replies * TOKENS_PER_REPLY, estimated=False)
    has(result["usage"]["totals"], call_count=3)

    assert GUIDELINE in models.requests(pair.coder)[0]["prompt"]
    assert "AGENT_LOOP_WORKDIR=" in models.tool_output(pair.coder), "printenv did not run"
    assert not models.were_sent(TOKEN)
