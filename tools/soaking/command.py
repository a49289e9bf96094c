"""Runs agent-loop once, and perhaps kills it."""

import json
import os
import select
import shlex
import signal
import subprocess
import time
from dataclasses import dataclass, field
from enum import Enum

from .site import Site

PATIENCE_SECONDS = 60


class Failure(Exception):
    """Why a trial has failed."""


class Blow(Enum):
    KILL_PROCESS = "SIGKILL to the process"
    KILL_GROUP = "SIGKILL to its group"
    CTRL_C = "SIGINT to its group"

    def strike(self, pid: int) -> None:
        send = os.kill if self is Blow.KILL_PROCESS else os.killpg
        send(pid, signal.SIGINT if self is Blow.CTRL_C else signal.SIGKILL)


@dataclass(frozen=True)
class Kill:
    blow: Blow
    after_seconds: float


@dataclass(frozen=True)
class Ending:
    exit_code: int
    stop_reason: str | None
    message: str = field(compare=False)

    def __str__(self) -> str:
        return f"exit {self.exit_code} ({self.stop_reason or 'no stop reason'}): {self.message[:300]}"


@dataclass(frozen=True)
class Run:
    ending: Ending
    seconds: float
    was_killed: bool


def is_readable_within(descriptor: int, seconds: float) -> bool:
    return bool(select.select([descriptor], [], [], seconds)[0])


def read_ending(exit_code: int, stdout: str) -> Ending:
    try:
        result = json.loads(stdout)
    except ValueError:
        result = {}
    message = result.get("error") or result.get("message") or ""
    return Ending(exit_code, result.get("stop_reason"), " ".join(message.split()))


def wait_for_end(process: subprocess.Popen[bytes], kill: Kill | None) -> bool:
    """Whether the process was struck before it ended."""
    exited = os.pidfd_open(process.pid)
    try:
        was_struck = False
        if kill and not is_readable_within(exited, kill.after_seconds):
            kill.blow.strike(process.pid)
            was_struck = True
        if not is_readable_within(exited, PATIENCE_SECONDS):
            Blow.KILL_GROUP.strike(process.pid)
            raise Failure(f"it did not end within {PATIENCE_SECONDS} s")
        return was_struck
    finally:
        process.wait()
        os.close(exited)


def run(site: Site, args: list[str], kill: Kill | None = None) -> Run:
    """Returns once every descendant is gone too, so that no damage races with one."""
    command = ["agent-loop", *args, "--json"]
    site.log(f"$ {shlex.join(command)}")
    # Each descendant inherits the writing end, so the pipe closes with the last of them.
    all_gone, inherited = os.pipe()
    started = time.monotonic()
    with (site.root / "stdout").open("w+") as stdout, (site.root / "log").open("a") as log, open(all_gone):
        with open(inherited, "w"):
            process = subprocess.Popen(
                command,
                cwd=site.work,
                env=site.env,
                stdout=stdout,
                stderr=log,
                pass_fds=[inherited],
                start_new_session=True,
            )
        was_struck = wait_for_end(process, kill)
        seconds = time.monotonic() - started
        if not is_readable_within(all_gone, PATIENCE_SECONDS):
            raise Failure(f"a process outlived it by {PATIENCE_SECONDS} s")
        stdout.seek(0)
        ending = read_ending(process.returncode, stdout.read())
    if kill and was_struck:
        site.log(f"! {kill.blow.value} after {kill.after_seconds:.3f} s")
    site.log(f"= {ending}")
    return Run(ending, seconds, was_struck)
