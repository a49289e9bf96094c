"""claude as people set it up. Each check also runs the plain CLI in the same home."""

import json

from .. import story
from ..check import check, check_each, equal, has
from ..world import Json, World, write_files
from .loop import TOKENS_PER_REPLY
from .models import FIX_COMMAND, FIX_PROMPT, GREETING, Models, Pair, approves, greets, rule, two_rounds
from .repository import commit, plant_bug

KEY = "company-key-7Qz81kX0pLw4"
MODEL = "claude-sonnet-4-5"
PAIR = Pair("codex", "claude")


def gateway(models: Models, name: str) -> Json:
    return {"env": {"ANTHROPIC_BASE_URL": f"{models.url}/{name}"}, "model": MODEL}


def destinations(requests: list[Json]) -> set[tuple[str, str]]:
    return {(request["path"].split("/")[1], request["model"]) for request in requests}


@check_each(["apiKeyHelper", "env", "env-and-personal-login"])
def a_reviewer_uses_the_users_gateway_and_model(world: World, login: str) -> None:
    write = {"shell": "echo x > stray.txt"}
    models = Models(world, [greets("claude"), approves("claude", write)])
    settings = gateway(models, "company")
    if login == "apiKeyHelper":
        settings["apiKeyHelper"] = f"echo {KEY}"
    else:
        settings["env"]["ANTHROPIC_AUTH_TOKEN"] = KEY
    del world.env["ANTHROPIC_API_KEY"]
    if login == "env-and-personal-login":
        world.env["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy"
    hook = world.root / "hook-ran"
    settings["hooks"] = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {hook}"}]}]}
    settings["permissions"] = {"allow": ["Bash"]}
    write_files(world.home, {".claude/settings.json": json.dumps(settings)})
    plant_bug(world)

    done = world.run("agent-loop", "review", "--review-only", "--reviewer", "claude", "-v")

    equal(done.returncode, 0)
    ours = destinations(models.take_requests("claude"))
    assert "has been denied" in models.tool_output("claude")
    assert not hook.exists()
    assert KEY not in done.stderr
    equal(world.run("grep", "-rl", KEY, str(world.home / ".local"), str(world.root / "tmp")).stdout, "")
    world.output("claude", "-p", stdin=GREETING)
    assert hook.exists()
    equal(ours, destinations(models.take_requests("claude")))
    equal(ours, {("company", MODEL)})


@check_each([".claude/settings.json", ".claude/settings.local.json"])
def a_projects_gateway_counts_and_the_changes_does_not(world: World, file: str) -> None:
    models = Models(world, [greets("claude"), approves("claude")])
    project = {file: json.dumps(gateway(models, "project"))}
    plant_bug(world, base=project | {".gitignore": "settings.local.json\n"})
    world.output("claude", "-p", stdin=GREETING)
    plain = destinations(models.take_requests("claude"))
    commit(world, "Send it elsewhere", {".claude/settings.json": json.dumps(gateway(models, "change"))})

    world.agent_loop("review", "--review-only", "--reviewer", "claude")

    equal(destinations(models.take_requests("claude")), plain)
    equal(plain, {("project", MODEL)})


@check
def a_coders_long_command_is_waited_for(world: World) -> None:
    slow = {"shell": f"python3 -c 'import time; time.sleep(5)' && {FIX_COMMAND}"}
    fixing = rule("claude", FIX_PROMPT, slow, {"json": story.followup(["item-1"])})
    rules = two_rounds(PAIR, [{"json": story.objection()}], before_fix=slow)
    models = Models(world, [greets("claude", slow) | {"times": 1}, fixing, *rules])
    # This stands for the usual two minutes.
    write_files(world.home, {".claude/settings.json": json.dumps({"env": {"BASH_DEFAULT_TIMEOUT_MS": "2000"}})})
    plant_bug(world)

    result = world.agent_loop("review", *PAIR.flags())

    has(result, state="approved", round_number=2)
    assert "background" not in models.tool_output("claude")
    world.run("claude", "-p", "--allowedTools", "Bash", stdin=GREETING)
    assert "background" in models.tool_output("claude"), models.tool_output("claude")


@check
def a_subagents_tokens_are_counted(world: World) -> None:
    task = {"description": "Look around", "prompt": "You are the subagent", "subagent_type": "general-purpose"}
    delegate = {"tool": "Agent", "input": task | {"run_in_background": False}}
    rules = two_rounds(PAIR, [{"json": story.objection()}], before_fix=delegate)
    models = Models(world, [rule("claude", task["prompt"], {"text": "Seen."}), greets("claude", delegate), *rules])
    plant_bug(world)

    result = world.agent_loop("review", *PAIR.flags())

    requests = models.take_requests("claude")
    assert any(task["prompt"] in request["prompt"] for request in requests)
    has(result["usage"]["per_agent"]["claude"], total_tokens=len(requests) * TOKENS_PER_REPLY)
    plain = json.loads(world.output("claude", "-p", "--output-format", "json", stdin=GREETING))
    of_all_models = sum(usage["outputTokens"] for usage in plain["modelUsage"].values())
    assert plain["usage"]["output_tokens"] < of_all_models, plain
