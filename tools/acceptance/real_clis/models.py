"""Scripts model-server, and points the three CLIs at it."""

import json
from typing import NamedTuple

from .. import story
from ..world import Json, World, read_lines, write_files

PROVIDERS = {"codex": "openai", "claude": "anthropic", "gemini": "gemini"}
# With no model named, gemini first asks another model which one to use.
SEATS = {"codex": "codex", "claude": "claude", "gemini": "gemini:gemini-3.1-pro-preview"}
REVIEW_PROMPT = "You are reviewing a code change"
FIX_PROMPT = "You are the author of a code change"
GREETING = "Hello from the plain CLI"
FIX_COMMAND = f"sed -i 's/a - b/a + b/' {story.FILE}"


class Pair(NamedTuple):
    reviewer: str
    coder: str

    def __str__(self) -> str:
        return f"{self.reviewer}-reviews-{self.coder}"

    def flags(self) -> list[str]:
        return ["--reviewer", SEATS[self.reviewer], "--coder", SEATS[self.coder]]


PAIRS = [Pair("codex", "claude"), Pair("claude", "gemini"), Pair("gemini", "codex")]


def rule(cli: str, match: str | list[str], *steps: Json) -> Json:
    return {"provider": PROVIDERS[cli], "match": match, "steps": steps}


def two_rounds(pair: Pair, first_review: list[Json], before_fix: Json) -> list[Json]:
    """The reviewer objects, the coder fixes through its shell tool, and the reviewer approves."""
    fixing = [before_fix, {"shell": FIX_COMMAND}, {"json": story.followup(["item-1"])}]
    return [
        rule(pair.reviewer, [REVIEW_PROMPT, "Round 1."], *first_review),
        rule(pair.coder, [FIX_PROMPT, story.TITLE], *fixing),
        rule(pair.reviewer, [REVIEW_PROMPT, "Round 2.", "return a + b"], {"json": story.approval(["item-1"])}),
    ]


def approves(cli: str, *before: Json) -> Json:
    return rule(cli, REVIEW_PROMPT, *before, {"json": story.approval([])})


def greets(cli: str, *before: Json) -> Json:
    """The rule for the plain CLI, to which a check says `GREETING`."""
    return rule(cli, GREETING, *before, {"text": "Hello."})


class Models:
    def __init__(self, world: World, rules: list[Json]) -> None:
        script, self.log = world.root / "script.json", world.root / "requests.jsonl"
        self.taken: dict[str, int] = {}
        script.write_text(json.dumps({"rules": rules}))
        self.url = url = "http://127.0.0.1:" + world.serve(
            "model-server", str(script), "--log", str(self.log), "--log-bodies"
        )
        world.env |= {
            "CODEX_API_KEY": "dummy",
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": url,
        }
        settings = {
            ".codex/config.toml": f'openai_base_url = "{url}/v1"\n',
            ".gemini/settings.json": json.dumps({"security": {"auth": {"selectedType": "gemini-api-key"}}}),
        }
        write_files(world.home, settings)
        self.codex_settings = settings[".codex/config.toml"]

    def requests(self, cli: str) -> list[Json]:
        return [request for request in read_lines(self.log) if request.get("provider") == PROVIDERS[cli]]

    def take_requests(self, cli: str) -> list[Json]:
        """The requests since the last call of this."""
        requests = self.requests(cli)[self.taken.get(cli, 0) :]
        self.taken[cli] = self.taken.get(cli, 0) + len(requests)
        return requests

    def tool_output(self, cli: str) -> str:
        return "".join(json.dumps(request["tool_output"]) for request in self.requests(cli) if request["tool_output"])

    def were_sent(self, text: str) -> bool:
        """Whether any request held the text anywhere, system prompts included."""
        return text in self.log.read_text()
