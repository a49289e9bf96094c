"""Runs the binary, and measures what that cost."""

import json
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from statistics import median

from acceptance.check import has
from acceptance.github.hub import Hub
from acceptance.world import Json, World

from .seats import Seats

LATENCY_MS = 50


@dataclass(frozen=True)
class Cost:
    seconds: float
    # Of the largest process: agent-loop, or a git or a seat that it started.
    megabytes: float
    calls: float
    prompt_bytes: float
    requests: float = 0
    git_requests: float = 0


class Rig:
    def __init__(self, world: World, server: str, runs: int) -> None:
        self.world, self.server, self.runs = world, server, runs
        self.seats = Seats(world)
        self.hub: Hub | None = None

    def private_github(self) -> Hub:
        """git is refused until it shows the token, which is asked of gh."""
        self.hub = Hub(self.world, self.server)
        self.hub.post("/settings", latency_ms=LATENCY_MS)
        self.world.git("clone", "--quiet", "--no-hardlinks", self.hub.path, ".")
        self.world.git("remote", "set-url", "origin", self.hub.clone_url)
        self.world.env["GH_HOST"] = "github.com"
        return self.hub

    def github(self) -> Hub:
        """The server as it comes, a token in the environment, and the user's clone."""
        hub = self.private_github()
        hub.post("/settings", git_auth=False)
        self.world.env["GH_TOKEN"] = "token-alice"
        return hub

    def run(self, *args: str, **wanted: object) -> Cost:
        """`wanted` are fields of the result, so that a run that went wrong cannot pass for a fast one."""
        memory, before = self.world.root / "memory", self.counters()
        self.seats.forget_calls()
        # A child of ours would count Python's memory as its own.
        command = ["time", "--format=%M", f"--output={memory}", "agent-loop", *args, *(["--json"] if wanted else [])]
        output, seconds = self.timed(*command)
        if wanted:
            has(json.loads(output), **wanted)
        prompts, after = self.seats.prompt_sizes(), self.counters()
        cost = Cost(seconds, int(memory.read_text()) * 1024 / 1e6, len(prompts), max(prompts, default=0))
        return replace(cost, requests=after["requests"] - before["requests"], git_requests=after["git"] - before["git"])

    def timed(self, *command: str) -> tuple[str, float]:
        started = time.perf_counter()
        return self.world.output(*command), time.perf_counter() - started

    def counters(self) -> Json:
        return self.hub.counters() if self.hub else {"requests": 0, "git": 0}

    def medians(self, *measures: Callable[[], Cost]) -> list[Cost]:
        """They take turns, so that a busy moment does not fall on one alone."""
        turns = [[astuple(once()) for once in measures] for _ in range(self.runs)]
        return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*turns, strict=True)]

    def median(self, once: Callable[[], Cost]) -> Cost:
        return self.medians(once)[0]
