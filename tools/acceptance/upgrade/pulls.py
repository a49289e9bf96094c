"""A pull request that the release began."""

from .. import story
from ..check import check, check_each, equal, has
from ..github.hub import BRANCH, REPO, Hub, with_pull
from ..world import Json, World
from .agents import FIX_1, REVIEW_1, REVIEW_2, Agents
from .seat import EVIDENCE, UNFINISHED_FILE
from .versions import RELEASED, TODAY, switch_to

# On another machine, the comments are all that there is.
MACHINES = ["same-machine", "another-machine"]
LEDGER_KEY = "a dummy key that signs the records"


def upgrade_on(world: World, machine: str) -> None:
    switch_to(TODAY)
    if machine == "another-machine":
        world.env["AGENT_LOOP_STATE_DIR"] = str(world.root / machine)


def comments(hub: Hub) -> list[str]:
    """All but the status comment, which today's binary may add to a thread that waits for a person."""
    return [comment["body"] for comment in hub.pull()["comments"] if not comment["body"].startswith("### agent-loop")]


def assert_fixed_and_approved(hub: Hub, result: Json) -> None:
    has(result, stop_reason="approved", ready_to_merge=True, damage=[], head_sha=hub.git("rev-parse", BRANCH))
    equal(hub.git("show", f"{BRANCH}:{story.FILE}"), story.FIXED.strip())
    equal(hub.git("rev-list", "--count", f"main..{BRANCH}"), "2")


@check_each(MACHINES)
def an_approved_pull_stays_approved(world: World, machine: str) -> None:
    hub, agents = with_pull(world), Agents(world)
    flags = ["--inline-comments", "--test-command", "true"]
    switch_to(RELEASED)
    hub.loop(*flags)
    agents.assert_new_calls(REVIEW_1, FIX_1, REVIEW_2)
    posted = comments(hub), hub.pull()["threads"]

    upgrade_on(world, machine)
    has(hub.step("verify"), ready_to_merge=True)
    assert_fixed_and_approved(hub, hub.loop(*flags))

    equal((comments(hub), hub.pull()["threads"]), posted)
    agents.assert_new_calls()


@check_each(MACHINES)
def a_signed_dispute_is_settled(world: World, machine: str) -> None:
    hub, agents = with_pull(world), Agents(world)
    world.env["AGENT_LOOP_LEDGER_KEY"] = LEDGER_KEY
    agents.plan(FIX_1, "dispute")
    switch_to(RELEASED)
    has(hub.loop(exits=5), stop_reason="dispute")
    agents.assert_new_calls(REVIEW_1, FIX_1, REVIEW_2)
    posted = comments(hub)

    upgrade_on(world, machine)
    # Otherwise a binary that ignored signatures would pass.
    world.env["AGENT_LOOP_LEDGER_KEY"] = "another dummy key, which signed nothing"
    has(hub.step("status"), completed_reviewers=[], blocking_items=[])
    world.env["AGENT_LOOP_LEDGER_KEY"] = LEDGER_KEY
    waiting = hub.loop(exits=5)
    has(waiting, stop_reason="dispute", round_number=2, damage=[])
    [item] = waiting["blocking_items"]
    has(item, item_id="item-1", title=story.TITLE, file=story.FILE, line=story.BUG_LINE)
    has(item["coder_answer"], stance="disputed", note=EVIDENCE)
    equal(comments(hub), posted)
    agents.assert_new_calls()

    hub.step("decide", "--uphold", "item-1")
    assert_fixed_and_approved(hub, hub.loop())
    equal(comments(hub)[: len(posted)], posted)
    agents.assert_new_calls("fixer coder_followup 2", "critic pr_review 3")


@check
def a_signed_decision_to_uphold_stands(world: World) -> None:
    hub, agents = with_pull(world), Agents(world)
    world.env["AGENT_LOOP_LEDGER_KEY"] = LEDGER_KEY
    agents.plan(FIX_1, "dispute")
    switch_to(RELEASED)
    hub.loop(exits=5)
    hub.step("decide", "--uphold", "item-1")
    agents.assert_new_calls(REVIEW_1, FIX_1, REVIEW_2)

    upgrade_on(world, "another-machine")
    assert_fixed_and_approved(hub, hub.loop())

    agents.assert_new_calls("fixer coder_followup 2", "critic pr_review 3")


@check
def a_signed_dismissal_stands(world: World) -> None:
    hub, agents = with_pull(world), Agents(world)
    world.env["AGENT_LOOP_LEDGER_KEY"] = LEDGER_KEY
    agents.plan(FIX_1, "dispute")
    switch_to(RELEASED)
    hub.loop(exits=5)
    hub.step("decide", "--dismiss", "item-1", "--reason", EVIDENCE)
    agents.assert_new_calls(REVIEW_1, FIX_1, REVIEW_2)

    upgrade_on(world, "another-machine")
    result = hub.loop()

    has(result, stop_reason="approved", ready_to_merge=True, blocking_items=[])
    equal([item["item_id"] for item in result["dismissed_items"]], ["item-1"])
    agents.assert_new_calls()


@check
def a_run_killed_in_a_fix_is_finished(world: World) -> None:
    hub, agents = with_pull(world), Agents(world)
    switch_to(RELEASED)
    agents.run_until_killed_in(FIX_1, "pr", "1", "--repo", REPO)
    agents.assert_new_calls(REVIEW_1, FIX_1)

    switch_to(TODAY)
    assert_fixed_and_approved(hub, hub.loop())

    equal(hub.git("show", f"{BRANCH}:{UNFINISHED_FILE}"), "half done")
    equal(len(comments(hub)), 3)
    agents.assert_new_calls(FIX_1, REVIEW_2)


@check
def a_review_that_could_not_be_posted_is_posted(world: World) -> None:
    hub, agents = with_pull(world), Agents(world)
    switch_to(RELEASED)
    hub.post("/faults", kind="error", status=403, write=True)
    hub.loop(exits=1)
    equal(comments(hub), [])
    agents.assert_new_calls(REVIEW_1)

    switch_to(TODAY)
    assert_fixed_and_approved(hub, hub.loop())

    equal(len(comments(hub)), 3)
    agents.assert_new_calls(FIX_1, REVIEW_2)


@check
def watch_skips_what_it_has_done(world: World) -> None:
    hub, agents = Hub(world), Agents(world)
    hub.open_pull(labels=["go"])
    watch = ["watch", "--repo", REPO, "--label", "go"]
    switch_to(RELEASED)
    world.output("agent-loop", *watch, "--once")
    agents.assert_new_calls(REVIEW_1, FIX_1, REVIEW_2)
    equal(world.agent_loop(*watch, "--list")["targets"], [])
    posted = comments(hub)

    switch_to(TODAY)
    equal(world.agent_loop(*watch, "--list")["targets"], [])
    world.output("agent-loop", *watch, "--once")

    equal(comments(hub), posted)
    agents.assert_new_calls()
