"""What `doctor` learns from the CLIs without a model call."""

from .. import story
from ..check import check, equal, has
from ..install import CLIS
from ..world import Json, World
from .models import Models, rule


def examine(world: World) -> dict[str, Json]:
    return {found["name"]: found for found in world.agent_loop("doctor")["checks"]}


@check
def it_reports_versions_and_keys(world: World) -> None:
    models = Models(world, [])

    found = examine(world)

    for cli, (_, version) in CLIS.items():
        has(found[cli], status="ok")
        assert found[cli]["detail"].startswith(f"{version}, with the key in "), found[cli]
        equal(models.requests(cli), [])


@check
def it_reports_who_is_logged_out(world: World) -> None:
    found = examine(world)

    for cli, login in [("codex", "codex login"), ("claude", "claude auth login")]:
        has(found[cli], status="warning", detail=f"{CLIS[cli][1]}, not logged in", fix=f"run `{login}`")


@check
def it_reports_who_is_logged_in(world: World) -> None:
    world.output("codex", "login", "--with-api-key", stdin="dummy")
    world.env["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy"

    found = examine(world)

    for cli in ["codex", "claude"]:
        has(found[cli], status="ok", detail=f"{CLIS[cli][1]}, logged in")


@check
def live_calls_each_seat_once_and_remembers_a_quota_stop(world: World) -> None:
    trial = "only checks that you can be reached"
    rules = [
        rule("claude", trial, {"json": story.followup([])}),
        rule("codex", trial, {"error": "usage_limit"}),
        rule("gemini", trial, {"json": story.approval([])}),
    ]
    models = Models(world, rules)
    world.env |= {"AGENT_LOOP_CODER": "claude", "AGENT_LOOP_REVIEWERS": "codex,gemini:gemini-3.1-pro-preview"}

    live = {found["name"]: found for found in world.agent_loop("doctor", "--live", exits=1)["checks"]}

    assert live["live claude"]["detail"].startswith("answered as coder"), live
    assert live["live gemini:gemini-3.1-pro-preview"]["detail"].startswith("answered as reviewer"), live
    has(live["live codex"], status="problem")
    assert examine(world)["quota"]["detail"].startswith("codex is out of quota until"), examine(world)
    equal([len(models.requests(cli)) for cli in CLIS], [1, 1, 1])
