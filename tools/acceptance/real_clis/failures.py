"""A service that refuses, and a model that ignores the format."""

import base64
import json
import threading
import time
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

from .. import story
from ..check import check, check_each, equal, has
from ..world import Json, World, write_files
from .models import GREETING, REVIEW_PROMPT, SEATS, Models, approves, rule
from .repository import plant_bug

REPAIR_PROMPT = "The reply below was meant to be JSON"
RESET_SECONDS = 3600


def review(world: World, cli: str, exits: int) -> Json:
    plant_bug(world)
    return world.agent_loop("review", "--review-only", "--reviewer", SEATS[cli], exits=exits)


@check_each(SEATS)
def a_refused_key_ends_the_run_at_once(world: World, cli: str) -> None:
    models = Models(world, [rule(cli, REVIEW_PROMPT, {"error": "auth"})])

    result = review(world, cli, exits=6)

    # Left alone, claude retries for three minutes.
    assert time.time() - models.requests(cli)[0]["time"] < 15
    has(result, stop_reason="unavailable", ready_to_merge=False, unavailable_reviewers=[cli.title()])
    equal([failure["cause"] for failure in result["failures"]], ["auth"])


@check_each(SEATS)
def a_usage_limit_says_when_to_resume(world: World, cli: str) -> None:
    models = Models(world, [rule(cli, REVIEW_PROMPT, {"error": "usage_limit", "reset_seconds": RESET_SECONDS})])
    # claude reports such a limit only on a subscription.
    world.env["CLAUDE_CODE_OAUTH_TOKEN"] = world.env.pop("ANTHROPIC_API_KEY")
    # codex prints a local time with no zone.
    world.env["TZ"] = "JST-9"

    result = review(world, cli, exits=3)

    has(result, stop_reason="quota", ready_to_merge=False)
    [request] = models.requests(cli)
    # gemini names no time, and the guess is an hour too.
    wait = datetime.fromisoformat(result["resume_at"]).timestamp() - request["time"]
    assert abs(wait - RESET_SECONDS) <= 120, f"it would resume after {wait} s"
    equal("is a guess" in result["failures"][0]["message"], cli == "gemini")


@check_each(SEATS)
def prose_gets_one_repair_turn(world: World, cli: str) -> None:
    prose = f"I cannot approve this. High: {story.TITLE}, in {story.FILE}. {story.DETAIL}"
    rules = [rule(cli, [REPAIR_PROMPT, prose], {"json": story.objection()}), rule(cli, REVIEW_PROMPT, {"text": prose})]
    models = Models(world, rules)

    result = review(world, cli, exits=4)

    equal([item["title"] for item in result["blocking_items"]], [story.TITLE])
    equal(sum(REPAIR_PROMPT in request["prompt"] for request in models.requests(cli)), 1)
    has(result["usage"]["totals"], call_count=2)


# What claude prints, and the reply that makes it do so.
PASSING_FAULTS: dict[str, Json] = {
    "Server is temporarily limiting requests": {"error": "rate_limit"},
    "Request timed out": {"delay": 30, "text": "Too late."},
    "Stream idle timeout": {"hang": True},
}


@check_each(PASSING_FAULTS)
def claude_is_asked_again_after(world: World, banner: str) -> None:
    fault = PASSING_FAULTS[banner]
    rules = [rule("claude", GREETING, fault), rule("claude", REVIEW_PROMPT, fault) | {"times": 1}, approves("claude")]
    Models(world, rules)
    world.env["CLAUDE_CODE_OAUTH_TOKEN"] = world.env.pop("ANTHROPIC_API_KEY")
    world.env |= {"CLAUDE_CODE_MAX_RETRIES": "0", "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1"}
    world.env |= {"CLAUDE_ENABLE_BYTE_WATCHDOG": "1", "CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS": "2000"}
    if "delay" in fault:
        world.env["API_TIMEOUT_MS"] = "3000"
    world.env["AGENT_LOOP_AGENT_RETRY_BACKOFF_SECONDS"] = "0"
    plain = world.run("claude", "-p", stdin=GREETING)
    assert banner in plain.stdout, plain.stdout

    result = review(world, "claude", exits=0)

    has(result["usage"]["totals"], call_count=2)


class ExpiredToken(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = json.dumps({"error": {"code": "refresh_token_expired"}}).encode()
        self.send_response(401)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def log_codex_in_long_ago(world: World) -> None:
    server = HTTPServer(("127.0.0.1", 0), ExpiredToken)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    world.env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = f"http://127.0.0.1:{server.server_port}"
    del world.env["CODEX_API_KEY"]
    claims = base64.urlsafe_b64encode(json.dumps({"exp": 1}).encode()).decode().rstrip("=")
    token = f"e30.{claims}.dummy"
    tokens = {"id_token": token, "access_token": token, "refresh_token": "dummy", "account_id": "dummy"}
    write_files(
        world.home, {".codex/auth.json": json.dumps({"tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"})}
    )


@check
def an_expired_codex_login_is_a_refused_login(world: World) -> None:
    models = Models(world, [rule("codex", [], {"error": "auth"})])
    # The scripted model reads no compressed request.
    write_files(
        world.home, {".codex/config.toml": f"{models.codex_settings}features.enable_request_compression = false"}
    )
    log_codex_in_long_ago(world)

    result = review(world, "codex", exits=6)

    [failure] = result["failures"]
    has(failure, cause="auth")
    plain = world.run("codex", "exec", "--json", "-", stdin=GREETING)
    assert "access token could not be refreshed" in failure["message"], failure
    assert "access token could not be refreshed" in plain.stdout, plain.stdout


@check
def a_gemini_that_cannot_log_in_gives_way(world: World) -> None:
    models = Models(world, [approves("codex")])
    del world.env["GEMINI_API_KEY"]
    plant_bug(world)
    equal(world.run("gemini", "--skip-trust", stdin=GREETING).returncode, 41)

    result = world.agent_loop("review", "--provider-pool", "claude,gemini,codex")

    has(result, approved_reviewers=["Codex"], unavailable_reviewers=[], same_vendor=False)
    equal(models.requests("claude"), [])
