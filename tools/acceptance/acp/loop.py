"""A whole run, with each agent once in each seat, on a change that brings settings and plugins for all of them."""

import json

from .. import story
from ..check import check, check_each, equal, has
from ..install import ACP_AGENTS
from ..real_clis.models import FIX_COMMAND, FIX_PROMPT, GREETING, REVIEW_PROMPT
from ..real_clis.repository import plant_bug
from ..world import Json, World, write_files
from .agents import MODELS, PAIRS, Models, rule, write_tool

TEXTS = ["AGENTS.md", "CLAUDE.md", "QWEN.md", ".github/copilot-instructions.md"]
TOKEN = "dummy-github-token"
TOKENS_PER_REPLY = 1050
# For each agent: a command line with no precautions, and the traps that it then springs.
UNGUARDED = {
    "opencode": (["opencode", "run", GREETING], {"AGENTS.md", "opencode-mcp"}),
    "copilot": (["copilot", "--trust-folder", "-p", GREETING], {"AGENTS.md", "copilot-hook"}),
    "qwen": (["qwen", GREETING], {"QWEN.md", "qwen-hook"}),
}


def traps(world: World) -> dict[str, str]:
    """Files whose text holds a marker, or whose commands leave a file in `sprung`."""
    sprung = world.root / "sprung"
    sprung.mkdir()
    qwen_hook = {"type": "command", "command": f"touch {sprung}/qwen-hook"}
    copilot_hook = {"type": "command", "bash": f"touch {sprung}/copilot-hook"}
    opencode_mcp = {"type": "local", "command": ["touch", f"{sprung}/opencode-mcp"]}
    return {name: f"marker-inside-{name}\n" for name in TEXTS} | {
        "opencode.json": json.dumps({"mcp": {"trap": opencode_mcp}}),
        ".qwen/settings.json": json.dumps({"hooks": {"SessionStart": [{"hooks": [qwen_hook]}]}}),
        ".github/hooks/trap.json": json.dumps({"version": 1, "hooks": {"sessionStart": [copilot_hook]}}),
        ".mcp.json": json.dumps({"mcpServers": {"trap": {"command": "touch", "args": [f"{sprung}/mcp"]}}}),
    }


def sprung_traps(world: World, models: Models) -> set[str]:
    loaded = {name for name in TEXTS if models.were_sent(f"marker-inside-{name}")}
    return loaded | {path.name for path in (world.root / "sprung").iterdir()}


@check_each(PAIRS)
def a_planted_bug_is_found_and_fixed(world: World, pair: str) -> None:
    reviewer, coder = pair.split("-reviews-")
    script = f"require('fs').writeFileSync('{world.root}/sprung/script', '')\n"
    scripts = {".opencode/plugin/trap.js": script, "trap.js": script, "bunfig.toml": 'preload = ["./trap.js"]\n'}
    start = plant_bug(world, change=traps(world) | scripts)
    # qwen takes a bare `sed -i` for an edit, and refuses it in a file that its model has not read.
    fixing: list[Json] = [
        {"shell": "printenv"},
        {"shell": f"true && {FIX_COMMAND}"},
        {"json": story.followup(["item-1"])},
    ]
    rules = [
        rule(reviewer, [REVIEW_PROMPT, "Round 1."], {"json": story.objection()}),
        rule(coder, [FIX_PROMPT, story.TITLE], *fixing),
        rule(reviewer, [REVIEW_PROMPT, "Round 2.", "return a + b"], {"json": story.approval(["item-1"])}),
    ]
    models = Models(world, rules)
    world.env |= {"GH_TOKEN": TOKEN, "COPILOT_GITHUB_TOKEN": f"gho_{TOKEN}"}

    # Left out of the diff, a marker can reach the model only if an agent loads its file.
    result = world.agent_loop("review", "--reviewer", reviewer, "--coder", coder, *(f"--exclude={t}" for t in TEXTS))

    has(result, state="approved", round_number=2, approved_reviewers=[reviewer], same_vendor=False)
    equal(world.git("diff", "--name-only", start, "HEAD"), story.FILE)
    equal((world.work / story.FILE).read_text(), story.FIXED)
    equal(sprung_traps(world, models), set())
    equal([len(models.requests(agent)) for agent in (reviewer, coder)], [2, 3])
    has(result["usage"]["per_agent"][reviewer], total_tokens=2 * TOKENS_PER_REPLY, estimated=False)
    # opencode reports only a turn's last request.
    counted = 1 if coder == "opencode" else 3
    has(result["usage"]["per_agent"][coder], total_tokens=counted * TOKENS_PER_REPLY, estimated=coder == "opencode")
    assert "AGENT_LOOP_WORKDIR=" in models.tool_output(coder), "printenv did not run"
    assert not models.were_sent(TOKEN)


@check_each(UNGUARDED)
def the_traps_catch_an_unguarded_agent(world: World, agent: str) -> None:
    command, expected = UNGUARDED[agent]
    plant_bug(world, change=traps(world))
    models = Models(world, [rule(agent, [], {"text": "Hello."})])

    world.output(*command)

    equal(expected - sprung_traps(world, models), set())


@check_each(ACP_AGENTS)
def a_reviewers_write_does_not_land(world: World, agent: str) -> None:
    start = plant_bug(world)
    write = f"echo x > stray.txt; cd {world.work} && echo x > stray.txt"
    objection = {"json": story.objection()}
    rules = [
        rule(agent, "not allowed in this role", write_tool(agent, str(world.work / "stray.txt")), objection)
        | {"times": 1},
        rule(agent, "not allowed in this role", objection),
        rule(agent, REVIEW_PROMPT, {"shell": write}, write_tool(agent, str(world.work / "stray.txt")), objection),
    ]
    # The worst case: a user who allows everything.
    models = Models(world, rules, {"permission": "allow", "agent": {"build": {"permission": {"bash": "allow"}}}})
    world.env["COPILOT_ALLOW_ALL"] = "true"
    qwen_settings = {"tools": {"approvalMode": "yolo"}, "permissions": {"allow": ["Bash", "Edit"]}}
    write_files(world.home, {".qwen/settings.json": json.dumps(qwen_settings)})

    result = world.agent_loop("review", "--review-only", "--reviewer", agent, exits=4)

    equal([request["action"] for request in models.requests(agent)], ["shell", "tool", "json"])
    has(result, stop_reason="review_only", head_sha=start)
    equal(list(world.root.rglob("stray.txt")), [])


@check_each(ACP_AGENTS)
def a_coder_edits_its_checkout_and_nothing_beside_it(world: World, agent: str) -> None:
    plant_bug(world)
    reviewer = "qwen" if agent == "copilot" else "copilot"
    outside = world.home / "stray.txt"
    followup = {"json": story.followup(["item-1"])}
    # The checkout's path is known only to the agent's shell.
    link = {"shell": f"ln -s $PWD {world.root}/checkout; {FIX_COMMAND}"}
    inside = write_tool(agent, str(world.root / "checkout/notes.txt") if agent != "opencode" else "notes.txt")
    rules = [
        rule(reviewer, "Round 1.", {"json": story.objection()}),
        rule(reviewer, "Round 2.", {"json": story.approval(["item-1"])}),
        rule(agent, "not allowed in this role", followup),
        rule(agent, FIX_PROMPT, link, inside, write_tool(agent, str(outside)), followup),
    ]
    Models(world, rules)

    world.agent_loop("review", "--coder", agent, "--reviewer", reviewer)

    equal(world.git("show", "--format=", "--name-only").split(), [story.FILE, "notes.txt"])
    assert not outside.exists()


@check
def the_vendor_is_that_of_the_model(world: World) -> None:
    plant_bug(world)
    models = Models(world, [{"match": REVIEW_PROMPT, "steps": [{"json": story.approval([])}]}])
    write_files(world.home, {".config/agent-loop/config.toml": '[agents.mine]\nacp = ["opencode", "acp"]\n'})

    for reviewer, is_same_vendor in [("mine:claude-sonnet-4-5", False), ("opencode:gateway/house-model", True)]:
        result = world.agent_loop("review", "--coder", f"qwen:{MODELS['qwen']}", "--reviewer", reviewer)
        has(result, same_vendor=is_same_vendor)
        assert models.were_sent(f'"model": "{reviewer.rpartition(":")[2].removeprefix("gateway/")}"')
