"""Conflicts, CI and the merge."""

from .. import story
from ..check import check, equal, has
from ..install import TOOLS
from ..world import World
from .hub import BRANCH, REPO, Hub, with_pull

MERGE = ["--auto-merge", "--ci-poll-interval-seconds", "0.1"]
LOG = "add(2, 3) gave -1"


def with_ci(world: World, *conclusions: str, source: str = story.FIXED) -> Hub:
    hub = Hub(world)
    job = {"name": "test", "conclusions": conclusions, "duration_ms": 1500, "log": LOG}
    hub.post(f"/repos/{REPO}/workflows", jobs=[job])
    hub.control("PATCH", f"/repos/{REPO}", {"protection": {"checks": ["test"]}})
    hub.open_pull(files={story.FILE: source})
    return hub


def assert_merged(hub: Hub, *flags: str) -> None:
    has(hub.loop(*MERGE, *flags), stop_reason="merged", head_sha=hub.git("rev-parse", BRANCH))
    equal(hub.git("rev-parse", "main^2"), hub.git("rev-parse", BRANCH))
    equal(hub.git("show", f"main:{story.FILE}"), story.FIXED.strip())


@check
def a_red_check_is_fixed_then_merged(world: World) -> None:
    hub = with_ci(world, "failure", "success", source=story.FIXED + "# Only CI minds this line.\n")

    assert_merged(hub)

    equal(hub.calls(), ["reviewer", "coder", "reviewer"])
    assert any(LOG in comment["body"] for comment in hub.pull()["comments"])
    has(hub.loop(*MERGE), stop_reason="merged")


@check
def a_push_after_the_approval_is_reviewed_before_the_merge(world: World) -> None:
    hub = with_ci(world, "success")
    hub.loop("--watch-pending-ci", *MERGE[1:])
    hub.post("/settings", head_lag_ms=500)
    hub.post(f"/repos/{REPO}/commits", branch=BRANCH, files={"later.txt": "unreviewed\n"})

    assert_merged(hub)

    equal(hub.calls(), ["reviewer", "reviewer"])


@check
def a_conflict_is_resolved_first(world: World) -> None:
    hub = with_ci(world, "success")
    hub.post(f"/repos/{REPO}/commits", branch="main", files={story.FILE: story.BASE + "# The end.\n"})

    assert_merged(hub)

    equal(hub.calls(), ["coder", "reviewer"])


@check
def a_stall_names_its_run(world: World) -> None:
    hub = with_ci(world, "startup_failure")

    result = hub.loop(*MERGE, exits=6)

    has(result, stop_reason="ci_stalled", ready_to_merge=False)
    assert "/actions/runs/" in result["message"]
    equal(hub.calls(), ["reviewer"])


@check
def a_merge_behind_a_502_has_landed(world: World) -> None:
    hub = with_ci(world, "success")
    hub.post("/faults", kind="error", when="after", method="PUT")

    assert_merged(hub)


@check
def a_missing_approval_is_named(world: World) -> None:
    hub = with_pull(world)
    hub.control("PATCH", f"/repos/{REPO}", {"protection": {"approvals": 1}})

    result = hub.loop(*MERGE, "--ci-startup-timeout-seconds", "0.2", exits=5)

    assert "needs a person's approval" in result["message"]


@check
def managed_ci_is_dispatched_once(world: World) -> None:
    hub = Hub(world)
    workflow = (TOOLS.parent / "docs/samples/managed-ci.yml").read_text()
    hub.post(f"/repos/{REPO}/commits", branch="main", files={".github/workflows/ci.yml": workflow})
    hub.post(f"/repos/{REPO}/workflows", on=["workflow_dispatch"], jobs=[{"name": "test", "conclusions": ["success"]}])
    hub.open_pull()
    hub.post("/faults", kind="error", when="after", path="dispatches")
    managed = ["--managed-ci", "--managed-ci-trusted-actor", "alice"]

    has(hub.loop(*MERGE, *managed, "--ci-timeout-seconds", "0.5", exits=6), stop_reason="ci_pending")
    status = {"context": "final-ci/exact-head", "state": "success"}
    hub.control("POST", f"/as/alice/repos/{REPO}/statuses/{hub.git('rev-parse', BRANCH)}", status)
    assert_merged(hub, *managed)

    has(hub.control("GET", f"/as/alice/repos/{REPO}/actions/runs"), total_count=1)
