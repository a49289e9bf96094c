"""A github-server with one private repository, and a user whom gh has logged in to it."""

import json
import sys
from collections.abc import Sequence
from typing import Any
from urllib.request import Request, urlopen

from .. import story
from ..check import equal, has
from ..install import TOOLS
from ..world import Json, World, read_lines, write_files

REPO = "acme/app"
BRANCH = "feature"
COMMENTS = f"/repos/{REPO}/issues/1/comments"
WHOLE_RUN = ["reviewer", "coder", "reviewer"]


class Hub:
    def __init__(self, world: World, server: str = "github-server", server_options: Sequence[str] = ()) -> None:
        self.world, self.calls_file = world, world.root / "calls.jsonl"
        self.url: str = json.loads(world.serve(server, *server_options))["url"]
        # It stands for every check: whatever the server does not model, we know nothing about.
        world.callback(lambda: has(self.counters(), unmodelled=[]))
        self.post("/settings", git_auth=True)
        repository = self.post("/repos", name=REPO, private=True, files={story.FILE: story.BASE})
        self.path: str = repository["path"]
        self.clone_url: str = repository["clone_url"]
        world.env["GITHUB_API_URL"] = self.url
        self.log_in("alice")

        seat = ["env", f"PYTHONPATH={TOOLS}", sys.executable, "-Bm", "acceptance.github.seat", str(self.calls_file)]
        agents = [f'[agents.{name}]\ncommand = {json.dumps(seat)}\nvendor = "{name}"\n' for name in ("fixer", "critic")]
        settings = 'coder = "fixer"\nreviewers = ["critic"]\n' + "".join(agents)
        write_files(world.home, {".config/agent-loop/config.toml": settings})

    def control(self, method: str, path: str, fields: Json | None = None) -> Any:
        body = None if fields is None else json.dumps(fields).encode()
        with urlopen(Request(f"{self.url}/_control{path}", body, method=method), timeout=60) as response:
            return json.loads(response.read() or "null")

    def post(self, route: str, **fields: object) -> Any:
        return self.control("POST", route, fields)

    def log_in(self, login: str, permission: str = "write") -> None:
        """Stores the login as gh does. Each account has its own state, as on another machine."""
        token = self.post("/users", login=login, permission=permission)["token"]
        hosts = f"github.com:\n    user: '{login}'\n    oauth_token: {token}\n"
        write_files(self.world.home, {".config/gh/hosts.yml": hosts})
        self.world.env["AGENT_LOOP_STATE_DIR"] = str(self.world.root / f"state-{token}")

    def open_pull(self, **fields: object) -> None:
        usual = {"title": "Write add", "head": BRANCH, "user": "alice", "files": {story.FILE: story.BUGGY}}
        self.post(f"/repos/{REPO}/pulls", **(usual | fields))

    def loop(self, *flags: str, exits: int = 0) -> Json:
        return self.world.agent_loop("pr", "1", "--repo", REPO, *flags, exits=exits)

    def step(self, command: str, *flags: str, exits: int = 0) -> Json:
        return self.world.agent_loop(command, "--pr", "1", "--repo", REPO, *flags, exits=exits)

    def git(self, *args: str) -> str:
        return self.world.git("--git-dir", self.path, *args)

    def pull(self) -> Any:
        return self.control("GET", f"/repos/{REPO}/issues/1")

    def authors(self) -> list[str]:
        return [comment["user"]["login"] for comment in self.pull()["comments"]]

    def calls(self) -> list[str]:
        return [call["role"] for call in read_lines(self.calls_file)]

    def counters(self) -> Any:
        return self.control("GET", "/counters")

    def assert_fixed_and_approved(self, result: Json) -> None:
        has(result, state="approved", ready_to_merge=True, round_number=2, head_sha=self.git("rev-parse", BRANCH))
        equal(self.git("show", f"{BRANCH}:{story.FILE}"), story.FIXED.strip())
        equal(self.git("rev-list", "--count", f"main..{BRANCH}"), "2")
        equal(self.calls(), WHOLE_RUN)


def with_pull(world: World) -> Hub:
    hub = Hub(world)
    hub.open_pull()
    return hub
