"""Reading, deciding and going on. After the command that starts a run, only the page is used."""

import shutil

from .. import story
from ..check import check, equal, has
from ..github.discuss import with_issue
from ..github.hub import REPO, with_pull
from ..upgrade.agents import FIX_1, REVIEW_1, REVIEW_2, Agents
from ..upgrade.seat import EVIDENCE, HANGING, PLAN_STEP, QUESTION
from ..world import World, write_files
from .desk import Desk

SETTINGS = ".config/agent-loop/config.toml"
LONG_DIFF_LINES = 5000
ROWS_AT_FIRST = 100


def with_commit(world: World) -> tuple[Desk, Agents]:
    desk = Desk(world)
    write_files(world.work, {story.FILE: story.BUGGY})
    world.git("commit", "--quiet", "--all", "--message=Add add")
    return desk, Agents(world)


def open_run(desk: Desk) -> None:
    desk.page.locator(".run-row").click()


def rule(desk: Desk, button: str, verb: str, text: str = "") -> None:
    desk.button(button).click()
    if text:
        desk.page.get_by_role("textbox").fill(text)
    desk.page.get_by_role("dialog").get_by_role("button", name=verb, exact=True).click()
    desk.page.get_by_role("dialog").wait_for(state="detached")


@check
def a_task_from_its_plan_to_its_confirmed_diff(world: World) -> None:
    desk = Desk(world)
    world.git("restore", ".")
    agents = Agents(world)
    agents.plan("fixer plan_state 0", "question")
    world.agent_loop("work", "Write **add**", "--test-command", "true", exits=5)
    open_run(desk)
    desk.sees(QUESTION, "Status")
    rule(desk, "Answer", "Answer", "Whole ones")

    desk.button("Confirm the plan").wait_for()
    equal(desk.page.get_by_role("region", name="Task").locator("strong").inner_text(), "add")
    equal(desk.page.get_by_role("region", name="Plan", exact=True).get_by_role("listitem").inner_text(), PLAN_STEP)
    desk.picture("plan")
    rule(desk, "Confirm the plan", "Confirm the plan")

    desk.button("Confirm the result").wait_for()
    desk.sees("return a + b", "Diff")
    desk.sees("now", "Findings")
    desk.picture("result")
    desk.button("Diff of round 1").click()
    desk.sees("return a - b", "Diff")
    desk.sees(story.TITLE, "Diff")
    desk.button("Go to item-1").click()
    desk.page.get_by_role("region", name="Timeline").get_by_role("button", name="item-1").first.click()
    desk.button("Confirm the result").click()
    desk.sees("No finding is open")
    desk.picture("confirmation")
    desk.submit("Cancel")
    rule(desk, "Confirm the result", "Confirm the result")
    desk.has_status("Done")

    desk.page.get_by_role("link", name="Runs").click()
    desk.page.locator(".run-row").get_by_text("Done", exact=True).wait_for()
    equal(desk.page.locator(".run-row").count(), 1)
    has(world.agent_loop("work"), ready_to_merge=True, head_sha=world.git("rev-parse", "HEAD"))
    equal(desk.errors, [])


@check
def a_plan_is_revised_from_the_page(world: World) -> None:
    desk = Desk(world)
    world.git("restore", ".")
    Agents(world)
    world.agent_loop("work", "Write add", "--test-command", "true", exits=5)
    open_run(desk)
    rule(desk, "Ask for a change", "Ask for a change", "Name the file")
    desk.sees("Say so in the README.", "Plan")
    desk.button("Confirm the plan").wait_for()
    equal(desk.errors, [])


@check
def a_dispute_to_its_approval(world: World) -> None:
    desk, agents = with_commit(world)
    agents.plan(FIX_1, "dispute")
    world.agent_loop("review", exits=5)
    agents.assert_new_calls(REVIEW_1, FIX_1, REVIEW_2)
    desk.sees("Needs you")
    desk.picture("list")
    open_run(desk)
    desk.sees(EVIDENCE, "Findings")
    desk.sees(story.TITLE, "Diff")
    desk.picture("dispute")
    assert "--" not in desk.page.get_by_role("region", name="Status").inner_text()

    rule(desk, "Uphold item-1", "Uphold")
    desk.has_status("Approved")
    equal((world.work / story.FILE).read_text(), story.FIXED)

    world.git("commit", "--quiet", "--allow-empty", "--message=More")
    desk.page.reload()
    desk.has_status("Approval is stale")
    desk.button("Archive").click()
    desk.button("Take out of the archive").click()
    desk.button("Archive").wait_for()
    desk.page.get_by_role("link", name="Reviewers").click()
    desk.sees("These figures cover")
    desk.picture("scorecard")
    equal(desk.errors, [])


@check
def a_run_is_stopped_and_continued(world: World) -> None:
    desk, agents = with_commit(world)
    world.agent_loop("review", "--review-only", exits=4)
    open_run(desk)
    agents.plan(FIX_1, "hang")
    desk.button("Have the findings fixed").click()
    desk.has_status("Running")
    desk.sees(HANGING, "Output")
    desk.button("Stop").click()
    desk.has_status("Stopped")
    desk.button("Continue").click()
    desk.has_status("Approved")
    agents.assert_new_calls(REVIEW_1, FIX_1, FIX_1, REVIEW_2)
    equal(desk.errors, [])


@check
def more_rounds_more_budget_and_damage(world: World) -> None:
    desk, _ = with_commit(world)
    world.agent_loop("review", "--max-rounds", "1", "--max-calls", "2", exits=4)
    open_run(desk)
    rule(desk, "Allow more rounds", "Allow more rounds")
    desk.button("Continue with twice the budget").click()
    desk.has_status("Approved")

    [ledger] = world.home.rglob("ledger.jsonl")
    ledger.write_text(ledger.read_text().replace('"findings"', "findings", 1))
    world.agent_loop("review", exits=1)
    rule(desk, "Skip the damage", "Skip the damage")
    desk.has_status("Approved")
    equal(desk.errors, [])


@check
def a_ruling_that_failed_is_not_made_later(world: World) -> None:
    hub = with_pull(world)
    desk = Desk(world)
    Agents(world)
    hub.loop("--review-only", exits=4)
    desk.sees(REPO)
    open_run(desk)

    hub.post("/faults", kind="error", when="before", write=True, times=1000)
    desk.button("Dismiss item-1").click()
    desk.page.get_by_role("textbox").fill("It is meant to subtract")
    desk.button("Dismiss").click()
    desk.page.get_by_role("dialog").get_by_role("alert").get_by_text("the ruling is not kept").wait_for()
    desk.submit("Cancel")

    # The command keeps a ruling for the next run, so the page shows it.
    hub.step("decide", "--dismiss", "item-1", "--reason", "It is meant to subtract", exits=6)
    desk.sees("Not yet posted", "Status")
    with desk.page.expect_response("**/withdraw"):
        desk.button("Withdraw").click()
    desk.button("Withdraw").wait_for(state="detached")
    hub.control("DELETE", "/faults")
    has(hub.loop("--review-only", exits=4), dismissed_items=[])


@check
def a_deadlock_needs_the_user_until_its_issue_is_closed(world: World) -> None:
    hub = with_issue(world)
    debaters = (world.home / SETTINGS).read_text()
    desk = Desk(world)
    write_files(world.home, {SETTINGS: debaters})
    world.agent_loop("discuss", "1", "--repo", REPO, "--reviewers", "keen,wary", "--discuss-max-rounds", "0", exits=5)
    desk.sees("Needs you")
    open_run(desk)
    desk.sees("wary", "Positions")
    desk.sees("keen", "Usage")
    desk.button("Continue").wait_for()
    desk.picture("discussion")

    hub.control("PATCH", f"/as/alice/repos/{REPO}/issues/1", {"state": "closed"})
    # A new server asks GitHub at once.
    desk.server.kill()
    desk.server.wait()
    desk.page.goto(desk.serve(port="0"))
    desk.sees("Closed")
    equal(desk.page.get_by_text("Needs you").count(), 0)


@check
def a_failure_stays_until_it_is_closed(world: World) -> None:
    desk, _ = with_commit(world)
    world.agent_loop("review", "--review-only", exits=4)
    open_run(desk)
    desk.button("Archive").wait_for()
    desk.server.kill()
    desk.server.wait()
    desk.button("Archive").click()
    desk.button("Close").click()
    desk.button("Close").wait_for(state="detached")


@check
def a_long_diff_and_a_long_list(world: World) -> None:
    desk, _ = with_commit(world)
    lines = [f'value_{number} = compute("{number}", limit={number})  # step\n' for number in range(LONG_DIFF_LINES)]
    write_files(world.work, {"table.py": "".join(lines)})
    world.git("add", ".")
    world.git("commit", "--quiet", "--message=Add a table")
    world.agent_loop("review", "--review-only", exits=4)
    open_run(desk)
    desk.page.locator(".diff-row.added span").first.wait_for(state="attached")
    last = desk.page.locator(".diff-row.added").last
    last.scroll_into_view_if_needed()
    equal(last.inner_text().strip(), lines[-1].strip())

    desk.page.get_by_role("link", name="Runs").click()
    [ledger] = world.home.rglob("ledger.jsonl")
    for number in range(ROWS_AT_FIRST):
        shutil.copytree(ledger.parent, ledger.parent.with_name(f"{ledger.parent.name}-{number}"))
    desk.page.reload()
    desk.button("Show more").click()
    desk.page.locator(".run-row").nth(ROWS_AT_FIRST).wait_for()
    equal(desk.errors, [])
