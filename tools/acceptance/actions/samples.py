"""Each sample workflow, on the events that GitHub would send."""

import shutil
from collections import Counter

from .. import story
from ..check import check, equal
from ..github.hub import BRANCH, REPO
from ..install import TOOLS
from ..world import World, read_lines, write_files
from .runner import APP, Runner

VERIFY = "agent-loop/verify"
DISMISS = "/agent-loop dismiss 1 It is meant to subtract."


def released(world: World) -> Runner:
    runner = Runner(world)
    runner.release()
    return runner


def first_lines(runner: Runner) -> list[str]:
    return [comment["body"].splitlines()[0] for comment in runner.hub.pull()["comments"]]


@check
def a_push_is_reviewed_and_a_ruling_turns_verify_green(world: World) -> None:
    runner = released(world)
    runner.hub.open_pull()

    runner.run("pull_request", runner.pull_event(), "review.yml")
    equal((runner.hub.calls(), runner.statuses(BRANCH)), (["reviewer"], {VERIFY: "failure"}))

    of_stranger = runner.comment("mallory", DISMISS)
    assert "agent-loop review" not in runner.run("issue_comment", of_stranger, "ruling.yml")
    runner.run("issue_comment", of_stranger, "verify.yml")
    equal(runner.statuses(BRANCH), {VERIFY: "failure"})

    of_writer = runner.comment("bob", DISMISS)
    runner.run("issue_comment", of_writer, "verify.yml")
    equal(runner.statuses(BRANCH), {VERIFY: "success"})

    runner.run("issue_comment", of_writer, "ruling.yml")
    lines = first_lines(runner)
    assert "### agent-loop: DONE (`approved`)" in lines and lines[-1].startswith("**Noted:**"), lines
    equal((runner.hub.calls(), runner.statuses(BRANCH)), (["reviewer"], {VERIFY: "success"}))
    equal([thread["resolved"] for thread in runner.hub.pull()["threads"]], [True])

    runner.hub.post(f"/repos/{REPO}/pulls/1/reviews", user="bob", state="CHANGES_REQUESTED")
    runner.run("pull_request_review", runner.pull_event() | {"action": "submitted"}, "verify.yml")
    equal(runner.statuses(BRANCH), {VERIFY: "failure"})


@check
def a_spent_budget_fails_the_review(world: World) -> None:
    runner = released(world)
    runner.hub.open_pull(files={story.FILE: story.FIXED})
    workflow = world.work / ".github/workflows/review.yml"
    workflow.write_text(workflow.read_text().replace("--max-tokens 2000000", "--max-tokens 1"))
    runner.run("pull_request", runner.pull_event(), "review.yml")
    equal(runner.statuses(BRANCH), {VERIFY: "success"})

    runner.hub.post(f"/repos/{REPO}/commits", branch=BRANCH, files={"later.txt": "unreviewed\n"})
    log = runner.run("pull_request", runner.pull_event(), "review.yml", passes=False)

    assert "has spent its budget" in log
    equal((runner.hub.calls(), runner.statuses(BRANCH)), (["reviewer"], {VERIFY: "failure"}))


@check
def the_sweep_takes_each_due_pull_once(world: World) -> None:
    runner = released(world)
    hub = runner.hub
    for number in (1, 2):
        hub.open_pull(head=f"change-{number}", labels=["agent-loop"], files={story.FILE: f"{story.FIXED}# {number}\n"})
    hub.open_pull(head="unlabelled")

    def sweep(event: str = "schedule") -> set[int]:
        log = runner.run(event, {}, "sweep.yml")
        return {number for number in (1, 2, 3) if f"agent-loop pr {number}" in log}

    equal(sweep(), {1, 2})
    equal(list(Counter(call["source"] for call in read_lines(hub.calls_file)).values()), [1, 1])
    equal(hub.authors(), [APP])
    equal(sweep(), set())

    hub.post(f"/repos/{REPO}/commits", branch="change-2", files={story.FILE: story.BUGGY})
    equal(sweep("workflow_dispatch"), {2})
    equal(hub.calls()[2:], ["reviewer", "coder", "reviewer"])

    runner.run("issue_comment", runner.comment("bob", "/agent-loop extend 2"), "ruling.yml")
    equal(hub.authors(), [APP, "bob", APP])


@check
def managed_ci_reports_only_what_it_has_tested(world: World) -> None:
    runner = Runner(world)
    runner.hub.open_pull(labels=["agent-loop-managed"])
    shutil.copy(TOOLS.parent / "docs/samples/managed-ci.yml", world.work / ".github/workflows/ci.yml")
    runner.write_program(world.root / "bin/make", f"echo tested >>{world.root / 'tests'}")
    write_files(world.root, {"tests": ""})

    runner.run("pull_request", runner.pull_event(), "ci.yml")
    equal(((world.root / "tests").read_text(), runner.statuses(BRANCH)), ("", {}))

    inputs = {"pr_number": "1", "expected_head_sha": runner.hub.git("rev-parse", BRANCH)}
    runner.run("workflow_dispatch", {"inputs": inputs}, "ci.yml")
    equal((world.root / "tests").read_text(), "tested\n")
    equal(runner.statuses(BRANCH), {"test": "success", "final-ci/exact-head": "success"})
