"""Nothing is merged over a person's objection, or over CI that never ran."""

from .. import story
from ..check import check, check_each, equal, has
from ..world import Json, World
from .hub import REPO, Hub

MERGE = ["--auto-merge", "--ci-poll-interval-seconds", "0.1", "--ci-startup-timeout-seconds", "0.3"]
BRIEFLY = [*MERGE, "--ci-timeout-seconds", "0.6"]
CI_FILE = ".github/workflows/ci.yml"
TEST_JOB: Json = {"name": "test", "conclusions": ["success"]}


def open_sound_pull(hub: Hub) -> None:
    """The reviewer approves it, and a status that tests nothing has passed."""
    hub.open_pull(files={story.FILE: story.FIXED})
    hub.post(f"/repos/{REPO}/statuses", context="cla", state="success", pull=1)


def review(hub: Hub, login: str, state: str) -> Json:
    posted: Json = hub.post(f"/repos/{REPO}/pulls/1/reviews", user=login, state=state, body="Not like this.")
    return posted


def assert_held(hub: Hub, reason: str, named: str) -> None:
    result = hub.loop(*BRIEFLY, exits=6)
    has(result, stop_reason=reason, ready_to_merge=False)
    assert named in result["message"], result["message"]
    has(hub.pull(), merged=False)


def release_the_run(hub: Hub) -> None:
    [run] = hub.control("GET", f"/as/alice/repos/{REPO}/actions/runs")["workflow_runs"]
    hub.post(f"/repos/{REPO}/runs/{run['id']}/release")


@check
def a_writers_request_for_changes_holds_and_a_strangers_does_not(world: World) -> None:
    hub = Hub(world)
    open_sound_pull(hub)
    hub.post("/users", login="bob", permission="write")
    review(hub, "mallory", "CHANGES_REQUESTED")
    request = review(hub, "bob", "CHANGES_REQUESTED")
    review(hub, "bob", "COMMENTED")

    has(hub.loop(*MERGE, exits=5), stop_reason="changes_requested", changes_requested_by=["bob"])
    has(hub.step("verify", exits=4), ready_to_merge=False)

    hub.post(f"/repos/{REPO}/pulls/1/reviews/{request['id']}/dismiss")
    has(hub.loop(*MERGE), stop_reason="merged")
    equal(hub.calls(), ["reviewer", "coder"])


@check_each(["action_required", "startup_failure", "queued"])
def a_run_that_has_not_started_is_not_green(world: World, hold: str) -> None:
    hub = Hub(world)
    hub.post(f"/repos/{REPO}/workflows", name="Tests", jobs=[TEST_JOB], hold=hold)
    open_sound_pull(hub)

    assert_held(hub, "ci_pending" if hold == "queued" else "ci_stalled", "Tests")

    # GitHub cannot retry a run that failed to start.
    if hold != "startup_failure":
        release_the_run(hub)
        has(hub.loop(*MERGE), stop_reason="merged")


@check
def a_run_between_two_jobs_is_not_green(world: World) -> None:
    hub = Hub(world)
    jobs = [{"name": "build", "conclusions": ["success"]}, TEST_JOB | {"needs": ["build"], "held": True}]
    hub.post(f"/repos/{REPO}/workflows", name="Tests", jobs=jobs)
    open_sound_pull(hub)

    assert_held(hub, "ci_pending", "Tests")

    release_the_run(hub)
    has(hub.loop(*MERGE), stop_reason="merged")


@check
def an_idle_apps_suite_holds_up_nothing(world: World) -> None:
    hub = Hub(world)
    hub.post(f"/repos/{REPO}/apps", slug="idle-app")
    open_sound_pull(hub)

    has(hub.loop(*BRIEFLY), stop_reason="merged")


@check
def a_rulesets_check_is_waited_for_by_one_who_could_bypass_it(world: World) -> None:
    hub = Hub(world)
    rule = {"type": "required_status_checks", "parameters": {"required_status_checks": [{"context": "e2e"}]}}
    hub.post(f"/repos/{REPO}/rulesets", rules=[rule], bypass=["alice"])
    open_sound_pull(hub)

    assert_held(hub, "ci_pending", "e2e")

    hub.post(f"/repos/{REPO}/checks", name="e2e", pull=1, conclusion="success")
    has(hub.loop(*MERGE), stop_reason="merged")


@check_each(["**.py", "docs/**"])
def a_check_of_the_base_is_missed_unless_its_paths_explain_it(world: World, paths: str) -> None:
    hub = Hub(world)
    hub.post(f"/repos/{REPO}/commits", files={CI_FILE: f"on:\n  pull_request:\n    paths: ['{paths}']\n"})
    hub.post(f"/repos/{REPO}/runs", ref="main", event="push", jobs=[TEST_JOB])
    open_sound_pull(hub)

    if paths == "docs/**":
        has(hub.loop(*BRIEFLY), stop_reason="merged")
    else:
        assert_held(hub, "ci_pending", "--ignore-check test")
        has(hub.loop(*BRIEFLY, "--ignore-check", "test"), stop_reason="merged")


@check_each([False, True])
def checks_that_a_fine_grained_token_cannot_read_are_not_green(world: World, forbid_suite_list: bool) -> None:
    hub = Hub(world)
    hub.post("/settings", forbid_suite_list=forbid_suite_list)
    hub.post(f"/repos/{REPO}/workflows", jobs=[TEST_JOB | {"conclusions": ["failure"]}])
    hub.post("/users", login="alice", permission="write", fine_grained={"statuses": "read", "actions": "read"})
    open_sound_pull(hub)

    has(hub.loop(), state="approved", ready_to_merge=False, merge_command=None)
    assert "classic token" in hub.loop(*MERGE, exits=1)["hint"]
    has(hub.pull(), merged=False)
