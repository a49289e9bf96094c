"""A flow's implementer in a tmux pane."""

import subprocess
import sys
from pathlib import Path

from ..install import TOOLS
from ..world import Json, World
from .agents import Agents
from .terminal import append
from .versions import add_program

SECONDS = 60


class Implementer:
    def __init__(self, world: World, agents: Agents) -> None:
        self.world = world
        world.env["TMUX_TMPDIR"] = str(world.root)
        # A process is taken for an agent by its program's or its script's name, so this cannot be `python -m`.
        lines = [
            f"#!{sys.executable} -B",
            f"import sys; sys.path.insert(0, {str(TOOLS)!r})",
            f"from acceptance.upgrade.terminal import main; main({str(agents.folder / 'calls')!r})",
        ]
        add_program("claude", "\n".join(lines))

    def wait_to_hear(self, subject: str) -> None:
        subprocess.run(["tmux", "wait-for", subject], env=self.world.env, check=True, timeout=SECONDS)

    def say(self, flow: Json, text: str) -> None:
        message = {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
        append(Path(flow["implementerPath"]), self.world.work, "assistant", message)
