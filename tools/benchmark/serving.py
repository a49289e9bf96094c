"""The server: its list of many runs, its idle cost, and how soon it sees a marker."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from acceptance.server import Server
from acceptance.world import Json, write_files

from .changes import new_branch, start_repository, three_lines
from .figure import Figure
from .rig import Rig

RUNS = 1000
IDLE_SECONDS = 10


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def listing_seconds(server: Server) -> float:
    started = time.perf_counter()
    assert len(server.ask("GET", "runs")["runs"]) >= RUNS
    return time.perf_counter() - started


def waiting_flow(rig: Rig, server: Server, name: str) -> Json:
    world, path = rig.world, f".claude/projects/work/{name}.jsonl"
    write_files(world.home, {path: json.dumps({"type": "user", "cwd": str(world.work)}) + "\n"})
    order = {"implementerPath": str(world.home / path), "preset": "Fable → Codex xhigh", "mode": "manual"}
    return dict(server.ask("POST", "flows", order)["flow"])


def marker_seconds(server: Server, flow: Json) -> float:
    message = {"content": [{"type": "text", "text": "REVIEW_READY: now"}], "stop_reason": "end_turn"}
    with Path(flow["implementerPath"]).open("a") as transcript:
        print(json.dumps({"type": "assistant", "message": message}), file=transcript)
    started = time.perf_counter()
    while server.ask("GET", f"runs/{flow['run']}")["flow"]["state"] == "waiting_ready":
        pass
    return time.perf_counter() - started


def serve(rig: Rig) -> Iterator[Figure]:
    world = rig.world
    world.env["TMUX_TMPDIR"] = str(world.root)
    start_repository(world, {})
    new_branch(world, three_lines())
    rig.seats.approve_after(0)
    rig.run("review", ready_to_merge=True)
    (run,) = (world.home / ".local/state/agent-loop/runs").iterdir()
    for copy in range(1, RUNS):
        shutil.copytree(run, run.with_name(f"copy-{copy}"), ignore=shutil.ignore_patterns("logs"))

    server = Server(world)
    seconds = median(listing_seconds(server) for _ in range(10 * rig.runs))
    yield Figure(f"serve: the list of {RUNS:,} runs, on a new connection", seconds * 1000, "ms", 100)
    flows = [waiting_flow(rig, server, str(number)) for number in range(rig.runs)]
    time.sleep(1)
    before = cpu_seconds(server.process.pid)
    time.sleep(IDLE_SECONDS)
    used = cpu_seconds(server.process.pid) - before
    yield Figure(f"serve: CPU time in {IDLE_SECONDS} s, with flows waiting", used * 1000, "ms", 0)
    seconds = median(marker_seconds(server, flow) for flow in flows)
    yield Figure("serve: from a marker to its round", seconds * 1000, "ms", 1000)
