"""`work`, upgraded before and after each of its confirmations."""

from .. import story
from ..check import check_each, equal, has
from ..real_clis.repository import commit
from ..world import World
from .agents import FIX_1, REVIEW_1, REVIEW_2, Agents
from .versions import RELEASED, TODAY, switch_to

MOMENTS = ["plan-waits", "plan-confirmed", "code-waits", "code-confirmed"]


def start_repository(world: World) -> None:
    world.git("init", "--quiet", "--initial-branch", "main")
    commit(world, "Start", {story.FILE: story.BASE})
    world.git("switch", "--quiet", "--create", "feature")


@check_each(MOMENTS)
def a_task_is_finished(world: World, upgraded_when: str) -> None:
    def reach(moment: str) -> None:
        if moment == upgraded_when:
            switch_to(TODAY)

    start_repository(world)
    agents = Agents(world, settings="")
    switch_to(RELEASED)
    # The later commands have the seats and the gate only from what this one stored.
    plan = world.agent_loop(
        "work", "Write add", "--coder", "fixer", "--reviewer", "critic", "--test-command", "true", exits=5
    )
    agents.assert_new_calls("fixer plan_state 0", "critic plan_review 1")

    reach("plan-waits")
    has(world.agent_loop("work", exits=5), stop_reason="confirmation", plan_hash=plan["plan_hash"])
    world.agent_loop("decide", "--confirm-plan")
    agents.assert_new_calls()

    reach("plan-confirmed")
    code = world.agent_loop("work", exits=5)
    agents.assert_new_calls("fixer issue_implementation 0", REVIEW_1, FIX_1, REVIEW_2)

    reach("code-waits")
    has(world.agent_loop("work", exits=5), stop_reason="confirmation", head_sha=code["head_sha"])
    world.agent_loop("decide", "--confirm-final")

    reach("code-confirmed")
    result = world.agent_loop("work")
    has(result, ready_to_merge=True, plan_hash=plan["plan_hash"], head_sha=world.git("rev-parse", "HEAD"))
    has(result["tests"], command="true", passed=True)
    equal((world.work / story.FILE).read_text(), story.FIXED)
    agents.assert_new_calls()
