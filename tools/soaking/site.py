"""One trial's folder, its repository on the stand-in for GitHub, and its log."""

import shutil
import subprocess
from pathlib import Path

from acceptance.github.hub import Hub

from .seats import TRIAL_VARIABLE

TRIALS_FOLDER = "trials"


class Site:
    def __init__(self, hub: Hub, name: str) -> None:
        self.hub = hub
        self.root = hub.world.root / TRIALS_FOLDER / name
        self.work = self.root / "work"
        self.state = self.root / "state/agent-loop"
        self.cache = self.root / "cache/agent-loop"
        self.repo = f"acme/{name}"
        # The server's bare repository, once the workflow has made one.
        self.remote: Path | None = None
        self.work.mkdir(parents=True)
        self.env = hub.world.env | {
            "XDG_STATE_HOME": str(self.state.parent),
            "XDG_CACHE_HOME": str(self.cache.parent),
            "GH_HOST": "github.com",
            "GH_TOKEN": "token-alice",
            TRIAL_VARIABLE: str(self.root),
        }
        del self.env["AGENT_LOOP_STATE_DIR"]

    def git(self, *args: str) -> str:
        done = subprocess.run(["git", *args], cwd=self.work, env=self.env, capture_output=True, text=True, check=True)
        return done.stdout.strip()

    def log(self, text: str) -> None:
        with (self.root / "log").open("a") as log:
            print(text, file=log)

    def remove(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)
        if self.remote:
            shutil.rmtree(self.remote, ignore_errors=True)

    def keep(self) -> None:
        """The server removes its own folder when it ends."""
        if self.remote:
            shutil.move(self.remote, self.root / "remote.git")
