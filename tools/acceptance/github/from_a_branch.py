"""`pr --create` and its kin, in a clone."""

import shlex

from .. import story
from ..check import check, equal, has
from ..world import World, write_files
from .hub import REPO, Hub


def commit_in_clone(hub: Hub, url: str) -> None:
    world = hub.world
    world.git("clone", "--quiet", hub.path, ".")
    world.git("remote", "set-url", "origin", url)
    world.git("switch", "--quiet", "--create", "sum")
    write_files(world.work, {story.FILE: story.BUGGY})
    world.git("commit", "--quiet", "--all", "--message", "Write add")
    # The clone's host is the server's own, whose token gh's rules take from here.
    world.env |= {"GH_TOKEN": "token-alice", "GH_ENTERPRISE_TOKEN": "token-alice"}


@check
def a_branch_is_pushed_opened_fixed_and_pulled(world: World) -> None:
    hub = Hub(world)
    commit_in_clone(hub, hub.clone_url)

    result = world.agent_loop("pr", "--create", "--draft")

    has(result, pr=1, ready_to_merge=True)
    has(hub.pull(), title="Write add", draft=True)
    has(world.agent_loop("pr", "--create"), pr=1)
    has(world.agent_loop("status", "--pr"), head_sha=result["head_sha"])
    hub.post("/settings", git_auth=False)
    world.output(*shlex.split(result["pull_command"]))
    equal(world.git("rev-parse", "HEAD"), result["head_sha"])


@check
def a_forks_branch_goes_to_its_parent_and_is_told_from_a_strangers(world: World) -> None:
    hub = Hub(world)
    fork = hub.post("/repos", name="alice/app", fork_of=REPO)
    hub.post("/repos", name="mallory/app", fork_of=REPO)
    hub.open_pull(head="mallory:sum", user="mallory")
    commit_in_clone(hub, fork["clone_url"])
    world.git("remote", "add", "upstream", hub.clone_url)
    assert "no pull request" in world.agent_loop("status", "--pr", exits=2)["error"]

    has(world.agent_loop("pr", "--create", "--review-only", exits=4), pr=2)

    equal(hub.control("GET", f"/repos/{REPO}/issues/2")["head"]["label"], "alice:sum")
    has(world.agent_loop("status", "--pr"), target=f"{REPO}#2")


@check
def a_request_for_changes_is_answered_and_old_records_are_hidden(world: World) -> None:
    hub = Hub(world)
    hub.open_pull(files={story.FILE: f"{story.FIXED}# Remove me.\n"})
    hub.post("/users", login="bob", permission="write")
    hub.loop()
    comment = {"path": story.FILE, "line": story.BUG_LINE + 1, "body": "This comment must go."}
    review = {"event": "REQUEST_CHANGES", "body": "One thing.", "comments": [comment]}
    hub.control("POST", f"/as/bob/repos/{REPO}/pulls/1/reviews", review)

    for _ in range(2):
        has(hub.loop(exits=5), stop_reason="changes_requested", changes_requested_by=["bob"])

    equal(hub.calls(), ["reviewer", "coder", "reviewer"])
    pull = hub.pull()
    equal([(len(thread["comments"]), thread["resolved"]) for thread in pull["threads"]], [(2, False)])
    shown = [comment["body"].split()[0] for comment in pull["comments"] if not comment["minimized"]]
    equal(shown, ["###", "**Coder", "@bob,", "**Review"])
