"""The scripted agents `fixer` and `critic` as a check sees them: their settings, their calls and their mishaps."""

import json
import signal
import sys
from typing import Literal

from ..check import equal
from ..install import TOOLS
from ..world import World, write_files

# A call is the seat, the kind of reply that is wanted, and the round.
REVIEW_1, FIX_1, REVIEW_2 = "critic pr_review 1", "fixer coder_followup 1", "critic pr_review 2"
SEATS = 'coder = "fixer"\nreviewers = ["critic"]\n'

Mishap = Literal["quota", "kill", "hang", "dispute", "prose", "question", "note"]


class Agents:
    def __init__(self, world: World, settings: str = SEATS) -> None:
        self.world, self.folder, self.seen = world, world.root / "agents", 0
        write_files(self.folder, {"calls": ""})
        seat = ["env", f"PYTHONPATH={TOOLS}", sys.executable, "-Bm", "acceptance.upgrade.seat", str(self.folder)]
        tables = [f"[agents.{name}]\ncommand = {json.dumps([*seat, name])}\n" for name in ("fixer", "critic")]
        # No check may reach the machine's own systemd.
        settings += 'containment_mode = "off"\n'
        write_files(world.home, {".config/agent-loop/config.toml": settings + "".join(tables)})

    def plan(self, call: str, mishap: Mishap) -> None:
        """It happens once."""
        write_files(self.folder, {call: mishap})

    def run_until_killed_in(self, call: str, *args: str) -> None:
        self.plan(call, "kill")
        noting_its_id = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', str(self.folder / "pid")]
        equal(self.world.run(*noting_its_id, "agent-loop", *args).returncode, -signal.SIGKILL)

    def assert_new_calls(self, *wanted: str) -> None:
        """Exactly these were made since the last look."""
        calls = (self.folder / "calls").read_text().splitlines()
        equal(calls[self.seen :], list(wanted))
        self.seen = len(calls)
