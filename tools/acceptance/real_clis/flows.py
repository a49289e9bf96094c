"""Flows with the real terminal interfaces, in a tmux server of the check's own."""

import json
import subprocess
import time
from collections.abc import Callable
from typing import NamedTuple

from .. import story
from ..check import check_each, equal, has
from ..server import Server
from ..world import Json, World, write_files
from .models import FIX_COMMAND, REVIEW_PROMPT, Models, rule
from .repository import plant_bug

SECONDS = 120
# claude asks this after its first turn, and Enter would say yes.
OFFER = "Make auto mode your default"


class Cast(NamedTuple):
    implementer: str
    reviewer: str
    reviewer_mode: str

    def __str__(self) -> str:
        return f"{self.reviewer_mode}-{self.reviewer}-reviews-{self.implementer}"


class Watched(Server):
    def until(self, is_so: Callable[[Json], bool]) -> Json:
        """The flow, once it is so. Meanwhile the user trusts whichever folder a reviewer asks about."""
        deadline = time.monotonic() + SECONDS
        while not is_so(flow := self.ask("GET", "flows")["flows"][0]):
            if flow["stopReason"] == "undelivered" and OFFER in screens(self.world):
                self.decline_offer(flow)
                continue
            has_stopped = flow["state"] in ("paused", "needs_decision") or time.monotonic() > deadline
            assert not has_stopped, f"{json.dumps(flow)}\n{screens(self.world)}"
            if flow["stopReason"] == "reviewer_asks":
                trust(self.world, flow["rounds"][-1]["reviewerPane"]["paneId"])
            time.sleep(0.2)
        return dict(flow)

    def decline_offer(self, flow: Json) -> None:
        while OFFER in screens(self.world):
            tmux(self.world, "send-keys", "-t", "%0", "Escape")
            time.sleep(1)
        self.ask("PATCH", f"flows/{flow['id']}", {"action": "resume"})


def tmux(world: World, *args: str) -> str:
    return subprocess.run(["tmux", "-u", *args], env=world.env, capture_output=True, text=True).stdout


def screens(world: World) -> str:
    panes = tmux(world, "list-panes", "-a", "-F", "#{pane_id}").split()
    return "\n".join(row for pane in panes for row in tmux(world, "capture-pane", "-p", "-t", pane).split("\n") if row)


def trust(world: World, pane: str) -> None:
    """Answers the question about the folder as its user would. claude ignores keys for a moment."""
    while "Trust this folder" in (screen := tmux(world, "capture-pane", "-p", "-t", pane)):
        tmux(world, "send-keys", "-t", pane, "Down" if "❯ No" in screen else "Enter")
        time.sleep(1)


def log_in(world: World) -> None:
    world.env |= {"TMUX_TMPDIR": str(world.root), "CLAUDE_CODE_OAUTH_TOKEN": "dummy"}
    del world.env["ANTHROPIC_API_KEY"]
    permissions = {"permissions": {"allow": ["Bash"], "defaultMode": "dontAsk"}}
    files = {
        ".claude.json": {"hasCompletedOnboarding": True},
        ".claude/settings.json": permissions,
        ".codex/auth.json": {"OPENAI_API_KEY": "dummy"},
    }
    write_files(world.home, {name: json.dumps(content) for name, content in files.items()})


def start_implementer(world: World, server: Server, cast: Cast) -> str:
    """Returns its pane. A codex that its user starts leaves the transcript to a daemon, so it is harder to find."""
    if (cast.implementer, cast.reviewer_mode) == ("codex", "headless"):
        tmux(world, "new-session", "-d", "-c", str(world.work), "bash --norc")
        tmux(world, "send-keys", "codex 'Write add'", "Enter")
        while "Trust this folder" not in screens(world):
            time.sleep(0.2)
        return "%0"
    spawned = server.ask("POST", "spawn", {"engine": cast.implementer, "cwd": str(world.work), "prompt": "Write add"})
    assert "Trust this folder" in spawned["waiting"], spawned
    return str(spawned["target"])


@check_each([Cast(*pair, mode) for pair in (("claude", "codex"), ("codex", "claude")) for mode in ("pane", "headless")])
def two_rounds_in_the_terminal_interface(world: World, cast: Cast) -> None:
    plant_bug(world)
    coder, reviewer, reviewer_mode = cast
    answer = "item-1: FIXED — it adds\nREVIEW_READY: the sign"
    rules = [
        rule(reviewer, [REVIEW_PROMPT, "Round 1."], {"json": story.objection()}),
        rule(reviewer, [REVIEW_PROMPT, "Round 2.", "it adds"], {"json": story.approval(["item-1"])}),
        rule(coder, "VERDICT: APPROVE", {"text": "Good."}),
        rule(coder, ["VERDICT: REQUEST_CHANGES", story.TITLE], {"shell": FIX_COMMAND}, {"text": answer}),
        rule(coder, "another agent reviews your work", {"text": "REVIEW_READY: add()"}),
        rule(coder, "Write add", {"text": "It is written."}),
    ]
    models = Models(world, rules)
    log_in(world)
    server = Watched(world)

    pane = start_implementer(world, server, cast)
    trust(world, pane)
    while "It is written." not in screens(world) or not server.ask("GET", "conversations")["conversations"]:
        time.sleep(0.2)
    flags = ["--reviewer", reviewer, "--reviewer-mode", reviewer_mode, "--base", "main"]
    if reviewer_mode == "pane" or coder == "codex":
        world.agent_loop("flow", "start", *flags)
    else:
        # The session is resumed in a new window for the relay.
        world.agent_loop("flow", "start", *flags, "--mode", "manual")
        server.until(lambda flow: flow["state"] == "spawn_pending")
        tmux(world, "kill-pane", "-t", pane)
        flow_id = server.ask("GET", "flows")["flows"][0]["id"]
        world.agent_loop("flow", "set-mode", flow_id, "auto")
        world.agent_loop("flow", "advance", flow_id)

    flow = server.until(lambda flow: flow["state"] == "approved")
    equal([done["verdict"] for done in flow["rounds"]], ["REQUEST_CHANGES", "APPROVE"])
    equal((world.work / story.FILE).read_text(), story.FIXED)
    assert all(done["sessionId"] and done["reviewerPath"] for done in flow["rounds"]), flow
    result = world.agent_loop("status", "--flow", flow["id"])
    has(result["resolved_items"][0], coder_answer={"stance": "addressed", "note": "it adds"})
    assert all(result["usage"]["per_agent"][cli]["total_tokens"] for cli in (coder, reviewer)), result["usage"]
    assert '"auto"' not in (world.home / ".claude/settings.json").read_text()
    assert models.were_sent("Please do as that says")
    equal(tmux(world, "list-panes", "-a", "-F", "#{pane_dead}").split(), ["0"] * (3 if reviewer_mode == "pane" else 1))
