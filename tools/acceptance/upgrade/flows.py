"""A flow whose server is replaced, while its implementer stays in the pane."""

from .. import story
from ..check import check_each, equal, has
from ..real_clis.repository import plant_bug
from ..world import World, write_files
from .agents import REVIEW_1, REVIEW_2, Agents
from .flow_server import FlowServer
from .implementer import Implementer
from .versions import RELEASED, TODAY, switch_to

START = ["flow", "start", "--spawn", "Write add", "--coder", "claude", "--reviewer", "critic", "--base", "main"]
PRESET = {"name": "Mine", "implementer": {"engine": "claude"}, "reviewer": {"engine": "critic"}}


@check_each(["waiting_ready", "relay_pending", "fixing"])
def a_flow_is_finished(world: World, upgraded_in: str) -> None:
    plant_bug(world)
    agents = Agents(world)
    implementer = Implementer(world, agents)
    switch_to(RELEASED)
    server = FlowServer(world)
    server.ask("PUT", "presets", {"presets": [PRESET]})
    # In manual mode the flow holds still between a review and its relay.
    flow = world.agent_loop(*START, "--mode", "manual")["flow"]
    implementer.wait_to_hear("kickoff")

    def reach(state: str) -> None:
        nonlocal server
        server.wait_for(state)
        if state == upgraded_in:
            server.kill()
            switch_to(TODAY)
            server = FlowServer(world)

    reach("waiting_ready")
    implementer.say(flow, "REVIEW_READY: add is new")
    server.wait_for("spawn_pending")
    world.agent_loop("flow", "advance", flow["id"])

    reach("relay_pending")
    world.agent_loop("flow", "advance", flow["id"])
    implementer.wait_to_hear("REQUEST_CHANGES")

    reach("fixing")
    world.agent_loop("flow", "set-mode", flow["id"], "auto")
    write_files(world.work, {story.FILE: story.FIXED})
    implementer.say(flow, "item-1: FIXED — it adds\nREVIEW_READY: the sign")
    server.wait_for("approved")
    implementer.wait_to_hear("APPROVE")

    listed = server.ask("GET", "flows")
    equal([done["verdict"] for done in listed["flows"][0]["rounds"]], ["REQUEST_CHANGES", "APPROVE"])
    has(world.agent_loop("verify", "--flow", flow["id"]), ready_to_merge=True, round_number=2)
    equal([preset["name"] for preset in listed["presets"]], ["Mine"])
    agents.assert_new_calls(
        "implementer kickoff", REVIEW_1, "implementer REQUEST_CHANGES", REVIEW_2, "implementer APPROVE"
    )
