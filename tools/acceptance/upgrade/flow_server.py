"""An `agent-loop serve` with one flow, whose changes can be waited for."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.request import urlopen

from ..server import Server
from ..world import Json

SECONDS = 60


class FlowServer(Server):
    @contextmanager
    def events(self) -> Iterator[Iterator[Json]]:
        with urlopen(f"{self.url}/api/events", timeout=SECONDS) as lines:
            yield (json.loads(line.removeprefix(b"data:")) for line in lines if line.startswith(b"data:"))

    def wait_for(self, state: str) -> None:
        """By the list of runs, which is the last to learn of a change."""
        with self.events() as events:
            while True:
                for run in self.ask("GET", "runs")["runs"]:
                    if run["flow"]["state"] == state:
                        return
                    assert run["flow"]["state"] not in ("paused", "needs_decision"), run
                next(events)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
