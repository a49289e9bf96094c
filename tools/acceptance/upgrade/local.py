"""A local `review` that the release began."""

import json
from pathlib import Path

from .. import story
from ..check import check, check_each, equal, has
from ..real_clis.repository import plant_bug
from ..world import Json, World, write_files
from .agents import FIX_1, REVIEW_1, REVIEW_2, Agents
from .seat import UNFINISHED_FILE
from .versions import RELEASED, TODAY, switch_to


def assert_fixed_and_approved(world: World, result: Json) -> None:
    has(result, stop_reason="approved", ready_to_merge=True, round_number=2, head_sha=world.git("rev-parse", "HEAD"))
    equal([item["item_id"] for item in result["resolved_items"]], ["item-1"])
    equal((world.work / story.FILE).read_text(), story.FIXED)
    equal((world.git("rev-list", "--count", "main.."), world.git("status", "--porcelain")), ("2", ""))


def resumed(world: World, *flags: str) -> Json:
    """The result of the one paused run, after which none is left."""
    [run] = world.agent_loop("resume", *flags)["runs"]
    equal(world.agent_loop("resume", "--all")["runs"], [])
    return dict(run["result"])


@check
def an_approved_run_stays_approved(world: World) -> None:
    plant_bug(world)
    agents, gate_runs = Agents(world), world.root / "gate-runs"
    review = ["review", "--test-command", f"echo ran >>{gate_runs}", "--instructions", "Mind the signs."]
    switch_to(RELEASED)
    before = world.agent_loop(*review)
    agents.assert_new_calls(REVIEW_1, FIX_1, REVIEW_2)
    gate_runs.unlink()

    switch_to(TODAY)
    has(world.agent_loop("status"), state="approved", ready_to_merge=True)
    has(world.agent_loop("verify"), ready_to_merge=True)
    result = world.agent_loop(*review)

    assert_fixed_and_approved(world, result)
    has(result["usage"]["totals"], call_count=3, total_tokens=before["usage"]["totals"]["total_tokens"])
    has(world.agent_loop("stats"), runs=1)
    agents.assert_new_calls()
    assert not gate_runs.exists(), "the gate ran again"


@check_each(["review", "resume"])
def a_run_killed_in_a_fix_is_finished(world: World, command: str) -> None:
    plant_bug(world)
    agents = Agents(world)
    switch_to(RELEASED)
    agents.run_until_killed_in(FIX_1, "review")
    agents.assert_new_calls(REVIEW_1, FIX_1)

    switch_to(TODAY)
    result = resumed(world) if command == "resume" else world.agent_loop("review")

    assert_fixed_and_approved(world, result)
    assert (world.work / UNFINISHED_FILE).exists(), "the killed turn's edit is lost"
    agents.assert_new_calls(FIX_1, REVIEW_2)


@check_each(["pending", "written", "handed-in"])
def a_request_to_the_host_is_answered(world: World, answer: str) -> None:
    plant_bug(world, change={story.FILE: story.FIXED})
    agents, review = Agents(world), ["review", "--reviewers", "critic,host"]
    switch_to(RELEASED)
    folder = world.agent_loop(*review, exits=5)["request_dir"]
    agents.assert_new_calls(REVIEW_1)

    if answer == "pending":
        switch_to(TODAY)
        has(world.agent_loop(*review, exits=5), state="pending", stop_reason="host", request_dir=folder)
    write_files(Path(folder), {"host-review.md": json.dumps(story.approval([]))})
    if answer == "written":
        switch_to(TODAY)
    has(world.agent_loop("complete-host-review", "--dir", folder), state="approved")
    switch_to(TODAY)
    result = world.agent_loop(*review)

    has(result, stop_reason="approved", round_number=1, approved_reviewers=["critic", "Host"])
    agents.assert_new_calls()
