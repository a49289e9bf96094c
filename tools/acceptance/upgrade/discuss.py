"""A discussion that the release began."""

from ..check import check, check_each, equal, has
from ..github.hub import REPO, Hub
from ..world import World
from .agents import Agents
from .pulls import MACHINES, comments, upgrade_on
from .seat import PROPOSALS
from .versions import RELEASED, switch_to

# One call at a time, so that their order is known.
DISCUSS = ["discuss", "1", "--repo", REPO, "--reviewers", "fixer,critic", "--jobs", "1"]
CALLS = [f"{name} discuss_review {number}" for number in (1, 2) for name in ("fixer", "critic")]


def with_issue(world: World) -> Hub:
    hub = Hub(world)
    hub.post(f"/repos/{REPO}/issues", title="Write add", body="We need sums.", user="alice")
    return hub


@check_each(MACHINES)
def a_discussion_stopped_within_a_round_is_finished(world: World, machine: str) -> None:
    hub, agents = with_issue(world), Agents(world)
    agents.plan(CALLS[-1], "quota")
    switch_to(RELEASED)
    world.agent_loop(*DISCUSS, exits=3)
    agents.assert_new_calls(*CALLS)
    posted = comments(hub)

    upgrade_on(world, machine)
    result = world.agent_loop(*DISCUSS, "--now")

    has(result, outcome="split", consensus_kind="converged", round_number=2, split_proposals=PROPOSALS)
    equal((comments(hub)[: len(posted)], len(comments(hub))), (posted, 6))
    agents.assert_new_calls(CALLS[-1])


@check
def a_split_is_not_filed_again(world: World) -> None:
    hub, agents = with_issue(world), Agents(world)
    switch_to(RELEASED)
    filed = world.agent_loop(*DISCUSS, "--materialize-split-issues")["split_issues"]
    agents.assert_new_calls(*CALLS)
    posted = comments(hub)

    upgrade_on(world, "another-machine")
    found = world.agent_loop(*DISCUSS, "--materialize-split-issues")["split_issues"]

    equal([[issue["number"] for issue in issues] for issues in (filed, found)], [[2, 3], [2, 3]])
    equal(comments(hub), posted)
    agents.assert_new_calls()
