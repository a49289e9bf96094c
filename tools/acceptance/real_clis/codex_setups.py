"""codex as people set it up. Each check also runs the plain CLI in the same home."""

import json
import shlex

from .. import story
from ..check import check, check_each, equal, has
from ..world import World, write_files
from .models import GREETING, REVIEW_PROMPT, Models, Pair, approves, greets, rule, two_rounds
from .repository import plant_bug

# These options save a wait at its exit.
PLAIN = ["codex", "exec", "--json", "-c", "analytics.enabled=false", "--disable", "plugins"]
REVIEW = ["review", "--review-only", "--reviewer", "codex"]
# The user's settings, the plain CLI's effort, and a reviewer's.
EFFORTS = {
    "none-chosen": ("", "low", "high"),
    "chosen": ('model_reasoning_effort = "medium"', "medium", "medium"),
    "model-without-effort": ('model = "gpt-4.1"', None, None),
}
# A check's home is under /tmp, which the sandbox would otherwise let a command write to.
WITHOUT_TMP = "sandbox_workspace_write.exclude_slash_tmp = true"
# A login shell would reset PATH.
KEEP_PATH = "allow_login_shell = false"
TEST_SUITE = """
import pathlib, socket
cache = pathlib.Path.home() / ".cache/some-tool"
cache.mkdir(parents=True, exist_ok=True)
(cache / "entry").touch()
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname())
print("suite", "passed")
"""


def configure(world: World, models: Models, text: str) -> None:
    write_files(world.home, {".codex/config.toml": f"{models.codex_settings}{text}\n"})


@check
def a_reviewer_starts_none_of_the_users_mcp_servers(world: World) -> None:
    models = Models(world, [greets("codex"), approves("codex")])
    started = world.root / "server-started"
    servers = f'[mcp_servers.my-tools]\ncommand = "touch"\nargs = ["{started}"]\n'
    configure(world, models, f'{servers}[mcp_servers.remote]\nurl = "{models.url}/remote-mcp"')
    plant_bug(world)

    world.agent_loop(*REVIEW)

    equal((started.exists(), models.were_sent("remote-mcp")), (False, False))
    world.output(*PLAIN, "-", stdin=GREETING)
    equal((started.exists(), models.were_sent("remote-mcp")), (True, True))


@check_each(EFFORTS)
def a_reviewers_effort(world: World, case: str) -> None:
    settings, plain, ours = EFFORTS[case]
    models = Models(world, [greets("codex"), approves("codex")])
    configure(world, models, settings)
    plant_bug(world)

    world.output(*PLAIN, "-", stdin=GREETING)
    world.agent_loop(*REVIEW)

    equal([request["effort"] for request in models.requests("codex")], [plain, ours])


@check
def reasoning_is_not_a_hang(world: World) -> None:
    slow = [rule("codex", text, {"delay": 6, "json": story.approval([])}) for text in (GREETING, REVIEW_PROMPT)]
    Models(world, slow)
    plant_bug(world)

    events = [json.loads(line)["type"] for line in world.output(*PLAIN, "-", stdin=GREETING).splitlines()]
    result = world.agent_loop(*REVIEW, "--inactivity-timeout", "4")

    equal(events, ["thread.started", "turn.started", "item.completed", "turn.completed"])
    has(result, state="approved")


@check
def a_coder_can_run_an_ordinary_test_suite(world: World) -> None:
    pair = Pair("claude", "codex")
    elsewhere = world.home / "not-a-cache"
    testing = {"shell": f"touch {elsewhere}; python3 -c {shlex.quote(TEST_SUITE)}"}
    models = Models(world, [greets("codex", testing), *two_rounds(pair, [{"json": story.objection()}], testing)])
    configure(world, models, WITHOUT_TMP)
    plant_bug(world)
    world.output(*PLAIN, "-s", "workspace-write", "-", stdin=GREETING)
    assert "suite passed" not in models.tool_output("codex")

    world.agent_loop("review", *pair.flags())

    assert "suite passed" in models.tool_output("codex"), models.tool_output("codex")
    assert not elsewhere.exists()


@check_each(["in-the-foreground", "detached", "with-a-network"])
def inside_the_sandbox_it_says_to_run_outside(world: World, case: str) -> None:
    command = shlex.join(["agent-loop", "review", "--reviewer", "claude", *(["--detach"] * (case == "detached"))])
    models = Models(world, [greets("codex", {"shell": command})])
    network = f"sandbox_workspace_write.network_access = {json.dumps(case == 'with-a-network')}"
    configure(world, models, "\n".join([KEEP_PATH, WITHOUT_TMP, network]))
    plant_bug(world)

    world.output(*PLAIN, "-s", "workspace-write", "-", stdin=GREETING)

    assert "outside codex's sandbox" in models.tool_output("codex"), models.tool_output("codex")
    equal(models.requests("claude"), [])


@check
def a_run_that_codex_lets_out_of_its_sandbox_works(world: World) -> None:
    command = "agent-loop review --review-only --reviewer claude"
    models = Models(world, [greets("codex", {"shell": command}), approves("claude")])
    write_files(world.home, {".codex/rules/default.rules": 'prefix_rule(pattern=["agent-loop"], decision="allow")'})
    configure(world, models, f"{KEEP_PATH}\n{WITHOUT_TMP}")
    plant_bug(world)

    world.output(*PLAIN, "-s", "workspace-write", "-", stdin=GREETING)

    has(world.agent_loop("status"), state="approved")
