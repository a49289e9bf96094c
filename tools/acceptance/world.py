"""One check's folder, environment and processes."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .install import TOOLS

Json = dict[str, Any]

USER_NAME, USER_EMAIL = "Ada Example", "ada@example.com"


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def read_lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


class World(ExitStack):
    def __init__(self, root: Path) -> None:
        super().__init__()
        self.root, self.home, self.work = root, root / "home", root / "work"
        self.env = dict(os.environ, PWD=str(self.work))
        self.work.mkdir()
        self.git("config", "--global", "user.name", USER_NAME)
        self.git("config", "--global", "user.email", USER_EMAIL)

    def run(self, *command: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """Runs a command as the user would. What it says is shown if the check fails."""
        print("$", shlex.join(command))
        done = subprocess.run(command, cwd=self.work, env=self.env, input=stdin, capture_output=True, text=True)
        print(done.stderr, end="")
        return done

    def output(self, *command: str, stdin: str = "") -> str:
        done = self.run(*command, stdin=stdin)
        assert done.returncode == 0, f"exit {done.returncode}: {done.stdout}"
        return done.stdout

    def git(self, *args: str) -> str:
        return subprocess.check_output(["git", *args], cwd=self.work, env=self.env, text=True).strip()

    def agent_loop(self, *args: str, exits: int = 0) -> Json:
        done = self.run("agent-loop", *args, "--json")
        assert done.returncode == exits, f"exit {done.returncode}, wanted {exits}: {done.stdout[:1500]}"
        result: Json = json.loads(done.stdout)
        return result

    def serve(self, tool: str, *args: str) -> str:
        """Starts one of our servers, which ends when its stdin closes, and returns its first line."""
        command = [sys.executable, str(TOOLS / tool), *args]
        server = self.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        assert server.stdout is not None
        line = server.stdout.readline()
        assert line, f"{tool} did not start"
        return line.strip()
