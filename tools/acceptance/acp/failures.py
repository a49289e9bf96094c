"""An agent with no login, a service that refuses, and a turn that is cut short."""

import time

from ..check import check, check_each, equal, has
from ..real_clis.models import REVIEW_PROMPT
from ..real_clis.repository import plant_bug
from ..world import Json, World
from .agents import Models, rule

# For each agent and error of the service: our exit code, and the cause. The other errors are retried for minutes.
CAUSES = {
    "opencode-auth": (6, "auth"),
    "opencode-usage_limit": (3, "quota"),
    "copilot-auth": (6, "auth"),
    "copilot-unknown_model": (6, "bad_model"),
    "qwen-auth": (6, "auth"),
}


def review(world: World, seat: str, *flags: str, exits: int) -> Json:
    plant_bug(world)
    result = world.agent_loop("review", "--review-only", "--reviewer", seat, *flags, exits=exits)
    failure: Json = result["failures"][0]
    return failure


@check_each(CAUSES)
def an_error_has_its_cause(world: World, case: str) -> None:
    agent, error = case.split("-")
    exits, cause = CAUSES[case]
    # opencode passes on the service's words and not its status, so these are OpenAI's.
    message = {"message": "Incorrect API key provided."} if case == "opencode-auth" else {}
    Models(world, [rule(agent, REVIEW_PROMPT, {"error": error, **message})])

    has(review(world, agent, exits=exits), cause=cause)


@check
def a_model_that_is_not_offered_costs_no_call(world: World) -> None:
    models = Models(world, [])

    failure = review(world, "opencode:no-such-model", exits=6)

    has(failure, cause="bad_model")
    equal(models.requests("opencode"), [])


@check
def doctor_reports_models_and_who_is_logged_out(world: World) -> None:
    Models(world, [])
    for name in ["OPENAI_API_KEY", "COPILOT_PROVIDER_BASE_URL", "COPILOT_OFFLINE"]:
        del world.env[name]

    found = {found["name"]: found for found in world.agent_loop("doctor")["checks"]}

    has(found["opencode"], detail="speaks ACP; its own model is gateway/kimi-k2, and its vendor moonshot")
    has(found["copilot"], detail="not logged in", fix="run `copilot login`")
    has(found["qwen"], detail="not logged in")
    assert "copilot is not logged in" in found["seats"]["detail"], found["seats"]


@check
def a_turn_that_hangs_is_cancelled(world: World) -> None:
    models = Models(world, [rule("copilot", REVIEW_PROMPT, {"hang": True})])

    failure = review(world, "copilot", "--inactivity-timeout", "10", exits=6)

    has(failure, cause="timeout")
    assert time.time() - models.requests("copilot")[0]["time"] < 20
    [log] = world.home.rglob("stdout.log")
    assert '"stopReason"' in log.read_text(), "it was killed before it ended its turn"
