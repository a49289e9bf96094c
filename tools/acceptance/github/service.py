"""GitHub's ways: a renamed repository, its refusals, an older server, merge methods, and code scanning's format."""

import shlex

from .. import story
from ..check import check, check_each, equal, has
from ..world import Json, World
from .hub import BRANCH, COMMENTS, REPO, Hub, with_pull

NEW_NAME = "acme/calculator"
ONLY_REBASE = {"type": "pull_request", "parameters": {"allowed_merge_methods": ["rebase"]}}
LINEAR = {"type": "required_linear_history"}
# What the repository is given, and the method that is then left first.
MERGE_CASES: dict[str, tuple[Json, list[Json], str]] = {
    "repository": ({"merge_methods": ["squash"]}, [], "squash"),
    "ruleset": ({}, [ONLY_REBASE], "rebase"),
    "linear-ruleset": ({}, [LINEAR], "squash"),
    "linear-protection": ({"protection": {"linear_history": True}}, [], "squash"),
}


@check
def a_renamed_repository_is_followed(world: World) -> None:
    hub = Hub(world)
    hub.open_pull(labels=["go"])
    hub.control("PATCH", f"/repos/{REPO}", {"name": NEW_NAME})

    targets = world.agent_loop("watch", "--repo", REPO, "--label", "go", "--once")["targets"]
    equal([target["stop_reason"] for target in targets], ["approved"])
    has(world.agent_loop("task", "Write add", "--repo", REPO), ready_to_merge=True, pr=3)

    redirected = [entry for entry in hub.control("GET", "/requests") if entry["status"] in (301, 307)]
    assert redirected, "nothing was redirected"


@check
def a_422_names_its_reason(world: World) -> None:
    hub = with_pull(world)
    hub.post("/faults", kind="invalid", method="POST", path=COMMENTS, message="Body is not allowed here")

    result = hub.loop(exits=1)

    assert "Body is not allowed here" in result["error"] and "write access" not in result["hint"], result


@check
def submitting_too_quickly_is_waited_out(world: World) -> None:
    hub = with_pull(world)
    hub.post("/faults", kind="too_quick", method="POST", path=COMMENTS)

    hub.assert_fixed_and_approved(hub.loop())


@check
def an_older_server_is_used_as_far_as_it_goes(world: World) -> None:
    hub = with_pull(world)
    hub.post("/settings", unknown_fields=["PullRequestParameters.allowedMergeMethods", "Mutation.minimizeComment"])
    hub.assert_fixed_and_approved(hub.loop())

    hub.post("/settings", unknown_fields=["IssueComment.lastEditedAt", "Comment.lastEditedAt"])
    assert "older GitHub Enterprise Server" in hub.loop(exits=1)["hint"]


def with_merge_rules(world: World, case: str) -> Hub:
    settings, rules, _ = MERGE_CASES[case]
    hub = Hub(world)
    hub.open_pull(files={story.FILE: story.FIXED})
    hub.control("PATCH", f"/repos/{REPO}", settings)
    if rules:
        hub.post(f"/repos/{REPO}/rulesets", rules=rules)
    return hub


@check_each(MERGE_CASES)
def the_printed_merge_command_works(world: World, case: str) -> None:
    hub = with_merge_rules(world, case)
    command = shlex.split(hub.loop()["merge_command"])
    assert f"--{MERGE_CASES[case][2]}" in command, command

    world.env |= {"GH_HOST": "github.localhost", "GH_TOKEN": "token-alice", "HTTP_PROXY": hub.url}
    world.output(*[word.replace(hub.url, "http://github.localhost") for word in command])

    has(hub.pull(), merged=True)


@check_each(["ruleset", "linear-protection"])
def a_merge_takes_a_method_that_the_rules_allow(world: World, case: str) -> None:
    hub = with_merge_rules(world, case)
    # GitHub does not show an administrator the classic rule in the place where others read it.
    hub.log_in("alice", "admin")

    has(hub.loop("--auto-merge", "--ci-startup-timeout-seconds", "0.1"), stop_reason="merged")

    equal((hub.git("rev-list", "--merges", "main"), hub.git("diff", "main", BRANCH)), ("", ""))


@check
def sarif_follows_the_schema(world: World) -> None:
    hub = with_pull(world)
    flags = ["--repo", REPO, "--format", "sarif"]
    # The failed gate is a result with no file.
    blocking = world.run("agent-loop", "pr", "1", "--max-rounds", "1", "--test-command", "grep -q + calc.py", *flags)
    equal(blocking.stdout.count('"physicalLocation"'), 2)
    hub.loop("--test-command", "grep -q + calc.py")
    clean = world.output("agent-loop", "status", "--pr", "1", *flags)

    for text, is_valid in ((blocking.stdout, True), (clean, True), (clean.replace('"2.1.0"', '"2"'), False)):
        (world.work / "result.json").write_text(text)
        done = world.run("check-sarif", "result.json")
        assert (done.returncode == 0) == is_valid, done.stdout
