"""A run that the release paused for quota."""

import re
import shlex

from ..check import check, equal, has
from ..real_clis.repository import plant_bug
from ..world import Json, World
from .agents import FIX_1, REVIEW_1, REVIEW_2, Agents
from .local import assert_fixed_and_approved, resumed
from .seat import UNFINISHED_FILE
from .versions import RELEASED, TODAY, add_program, switch_to

# The settings name no seat, so only the stored command line does. It has aliases, and a hidden flag.
REVIEW = shlex.split(
    "review main --cli fixer --reviewers critic --max-iterations=4 --review-parallel --instructions 'Mind the signs.'"
)
GATE = "test -f calc.py"


def pause_in_the_fix(world: World) -> tuple[Agents, Json]:
    plant_bug(world)
    agents = Agents(world, settings="")
    agents.plan(FIX_1, "quota")
    switch_to(RELEASED)
    world.env["AGENT_LOOP_TEST_COMMAND"] = GATE
    paused = world.agent_loop(*REVIEW, exits=3)
    agents.assert_new_calls(REVIEW_1, FIX_1)
    return agents, paused


def assert_finished(world: World, agents: Agents, result: Json) -> None:
    assert_fixed_and_approved(world, result)
    has(result["tests"], command=GATE, passed=True)
    assert (world.work / UNFINISHED_FILE).exists(), "the paused turn's edit is lost"
    agents.assert_new_calls(FIX_1, REVIEW_2)


@check
def the_same_command_waits_and_then_finishes(world: World) -> None:
    agents, paused = pause_in_the_fix(world)

    switch_to(TODAY)
    has(world.agent_loop(*REVIEW, exits=3), stop_reason="quota", resume_at=paused["resume_at"])
    agents.assert_new_calls()

    assert_finished(world, agents, world.agent_loop(*REVIEW, "--now"))


@check
def resume_runs_the_stored_command_line(world: World) -> None:
    agents, paused = pause_in_the_fix(world)
    del world.env["AGENT_LOOP_TEST_COMMAND"]

    switch_to(TODAY)
    [early] = world.agent_loop("resume", exits=3)["runs"]
    has(early, resumed=False, resume_at=paused["resume_at"])
    agents.assert_new_calls()

    assert_finished(world, agents, resumed(world, "--now"))


@check
def a_timer_finishes_its_run_and_is_removed(world: World) -> None:
    # The units are only written. `tools/check-containment` has a real systemd fire them.
    add_program("systemctl", "#!/bin/sh\n")
    agents, _ = pause_in_the_fix(world)
    [scheduled] = world.agent_loop("schedule")["scheduled"]
    units = world.home / ".config/systemd/user"
    [service] = units.glob("*.service")
    [line] = re.findall(r"^ExecStart=(.*)", service.read_text(), re.MULTILINE)

    switch_to(TODAY)
    [timer] = world.agent_loop("schedule", "list")["timers"]
    has(timer, **scheduled["timer"])
    [run] = world.agent_loop(*shlex.split(line)[1:], "--now")["runs"]

    assert_finished(world, agents, run["result"])
    equal(list(units.iterdir()), [])
