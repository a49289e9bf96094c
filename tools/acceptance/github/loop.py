"""A pull request from its first review to approval."""

from .. import story
from ..check import check, equal, has
from ..world import USER_EMAIL, World
from .hub import BRANCH, REPO, with_pull


@check
def a_planted_bug_is_fixed_and_approved(world: World) -> None:
    hub = with_pull(world)

    result = hub.loop()

    hub.assert_fixed_and_approved(result)
    has(result, stop_reason="approved", blocking_items=[], approved_reviewers=["critic"])
    equal(hub.git("log", "-1", "--format=%ae", BRANCH), USER_EMAIL)
    equal(hub.authors(), ["alice"] * 4)
    assert story.TITLE in hub.pull()["comments"][0]["body"]


@check
def the_host_and_proxy_that_gh_uses_work_too(world: World) -> None:
    hub = with_pull(world)
    del world.env["GITHUB_API_URL"]
    (world.home / ".config/gh/hosts.yml").unlink()
    world.env |= {"GH_HOST": "github.localhost", "HTTP_PROXY": hub.url, "http_proxy": hub.url}
    world.output("gh", "auth", "login", "--hostname", "github.localhost", "--with-token", stdin="token-alice")
    # gh gives git a password only over https, so the clone is of a public repository. A push still needs one.
    hub.control("PATCH", f"/repos/{REPO}", {"private": False})
    world.output("gh", "repo", "clone", REPO, ".")

    hub.assert_fixed_and_approved(world.agent_loop("pr", "1"))

    equal(world.git("status", "--porcelain", "--branch"), "## main...origin/main")


@check
def steps_reach_the_same_end(world: World) -> None:
    hub = with_pull(world)

    first = hub.step("pr-round")
    has(first, state="blocking", stop_reason=None, round_number=1)
    [item] = first["blocking_items"]
    has(item, item_id="item-1", severity="high", file=story.FILE, line=story.BUG_LINE)
    has(hub.step("status"), state="blocking", blocking_items=[item])

    has(hub.step("pr-fix"), ready_to_merge=False, head_sha=hub.git("rev-parse", BRANCH))
    equal(hub.calls(), ["reviewer", "coder"])

    hub.assert_fixed_and_approved(hub.step("pr-round"))
    hub.assert_fixed_and_approved(hub.step("status"))


@check
def a_push_voids_the_approval(world: World) -> None:
    hub = with_pull(world)
    hub.loop()
    has(hub.step("verify"), ready_to_merge=True)

    pushed = hub.post(f"/repos/{REPO}/commits", branch=BRANCH, files={"later.txt": "unreviewed\n"})["sha"]

    has(hub.step("verify", exits=4), ready_to_merge=False, head_sha=pushed)


@check
def inline_comments_are_posted_then_resolved(world: World) -> None:
    hub = with_pull(world)

    hub.step("pr-round", "--inline-comments")
    [thread] = hub.pull()["threads"]
    has(thread, resolved=False)
    has(thread["comments"][0], path=story.FILE, line=story.BUG_LINE)
    assert story.TITLE in thread["comments"][0]["body"]

    hub.assert_fixed_and_approved(hub.loop("--inline-comments"))
    equal([thread["resolved"] for thread in hub.pull()["threads"]], [True])
