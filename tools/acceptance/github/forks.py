"""A stranger's code is read, and runs only when the user says so."""

from .. import story
from ..check import check, equal, has
from ..world import World
from .hub import BRANCH, REPO, Hub


def with_fork_pull(world: World) -> Hub:
    hub = Hub(world)
    hub.path = hub.post("/repos", name="carol/app", fork_of=REPO)["path"]
    hub.open_pull(head=f"carol:{BRANCH}", user="carol", maintainer_can_modify=True)
    return hub


@check
def an_untrusted_fork_is_only_reviewed(world: World) -> None:
    hub, ran = with_fork_pull(world), world.root / "tests-ran"

    result = hub.loop("--test-command", f"touch {ran}", exits=4)

    has(result, state="blocking", stop_reason="review_only")
    assert "--trust-fork" in result["next_command"]
    equal(hub.calls(), ["reviewer"])
    equal(hub.git("show", f"{BRANCH}:{story.FILE}"), story.BUGGY.strip())
    assert not ran.exists()


@check
def a_trusted_fork_is_tested_and_fixed(world: World) -> None:
    hub, ran = with_fork_pull(world), world.root / "tests-ran"

    hub.assert_fixed_and_approved(hub.loop("--test-command", f"touch {ran}", "--trust-fork"))

    assert ran.exists()
