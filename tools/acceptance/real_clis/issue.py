"""From an issue to an approved pull request, on github-server, with each CLI once in each seat."""

from .. import story
from ..check import check_each, equal, has
from ..github.hub import REPO, Hub
from ..world import Json, World
from .models import PAIRS, REVIEW_PROMPT, Models, Pair, rule, two_rounds

STEP = "Append add(a, b) to calc.py."


def plan_review() -> Json:
    return {"schema_version": 2, "kind": "plan_review", "state": "approved", "summary": "Sound.", "findings": []}


@check_each(PAIRS)
def an_issue_becomes_an_approved_pull_request(world: World, pair: Pair) -> None:
    hub = Hub(world)
    hub.post(f"/repos/{REPO}/issues", title="Write add", body="We need sums.", user="alice")
    plan = {"kind": "plan_state", "summary": "One function.", "plan_steps": [STEP]}
    write = {"shell": f"printf '\\n\\ndef add(a, b):\\n    return a - b\\n' >> {story.FILE}"}
    done = {"json": {"kind": "issue_implementation", "summary": "Write add"}}
    rules = [
        rule(pair.coder, ["You are planning a change", "We need sums."], {"json": plan}),
        rule(pair.reviewer, ["a colleague's plan", STEP], {"json": plan_review()}),
        rule(pair.coder, ["You are making a change", STEP], write, done),
        *two_rounds(pair, [{"json": story.objection()}], before_fix={"shell": "true"}),
    ]
    models = Models(world, rules)

    result = world.agent_loop("issue", "1", "--repo", REPO, "--plan-first", "--implement-after-approval", *pair.flags())

    has(result, ready_to_merge=True, issue=1, pr=2, round_number=2)
    equal(hub.git("show", f"{result['head_sha']}:{story.FILE}"), story.FIXED.strip())
    reviews = [request["prompt"] for request in models.requests(pair.reviewer) if REVIEW_PROMPT in request["prompt"]]
    assert reviews and all(STEP in prompt for prompt in reviews), "the plan did not travel"
