"""How many requests a run makes."""

from .. import story
from ..check import check, equal, has
from ..world import World
from .hub import COMMENTS, Hub, with_pull


@check
def a_long_thread_costs_one_request_for_each_100_comments(world: World) -> None:
    hub = with_pull(world)
    hub.post(COMMENTS, user="bob", body="Any news?", count=1996)
    hub.assert_fixed_and_approved(hub.loop())
    equal(len(hub.authors()), 2000)
    before = hub.counters()["requests"]

    has(hub.step("status"), state="approved")

    has(hub.counters(), requests=before + 20)


@check
def an_approved_head_costs_one_request_and_no_agent(world: World) -> None:
    hub = with_pull(world)
    hub.loop()
    before = hub.counters()["requests"]

    hub.assert_fixed_and_approved(hub.loop())

    has(hub.counters(), requests=before + 1)


@check
def an_approving_round_costs_five_requests(world: World) -> None:
    hub = Hub(world)
    hub.open_pull(files={story.FILE: story.FIXED})

    has(hub.step("pr-round", "--reviewers", "critic,fixer"), ready_to_merge=True)

    counters = hub.counters()
    assert counters["rest"] + counters["graphql"] <= 5, counters["by_route"]
