"""Every key in the release's results is still there, with its type. So is each exit code."""

import json
import shlex
from pathlib import Path

from .. import story
from ..check import check_each
from ..github.hub import REPO, with_pull
from ..github.merging import MERGE
from ..github.threads import open_thread, pass_the_head, threads
from ..real_clis.repository import plant_bug
from ..world import Json, World, write_files
from .agents import FIX_1, REVIEW_1, Agents
from .discuss import with_issue
from .shapes import Stops, assert_no_key_is_lost
from .work import start_repository


def run(world: World, line: str, exits: int = 0) -> tuple[str, Json]:
    return line, world.agent_loop(*shlex.split(line), exits=exits)


def local_review(world: World) -> Stops:
    plant_bug(world)
    Agents(world).plan(FIX_1, "quota")
    yield run(world, "review --dry-run")
    yield run(world, "review --review-only --triage --test-command false", exits=4)
    yield run(world, "review --test-command true", exits=3)
    yield run(world, "resume --dry-run")
    yield run(world, "resume --now")
    for line in ("status", "status --all", "verify", "stats", "decide --revise More", "clean --dry-run"):
        yield run(world, line)
    yield run(world, "decide --dismiss item-2 --reason Enough")
    yield run(world, "review no-such-branch", exits=1)
    yield run(world, "review --no-such-flag", exits=2)
    yield "sarif", json.loads(world.output("agent-loop", "status", "--format", "sarif"))


def host_and_jobs(world: World) -> Stops:
    plant_bug(world)
    agents = Agents(world)
    line, pending = run(world, "review --reviewer host --review-only", exits=5)
    yield line, pending
    folder = Path(pending["request_dir"])
    yield "request.json", json.loads((folder / "request.json").read_text()) | {"schema": None}
    write_files(folder, {"host-review.md": json.dumps(story.objection())})
    yield "complete-host-review", world.agent_loop("complete-host-review", "--dir", str(folder))

    line, detached = run(world, "review --detach --reviewer critic")
    yield line, detached
    yield "status --job", world.agent_loop("status", "--job", detached["job"], "--wait")

    agents.plan(REVIEW_1, "prose")
    write_files(world.work, {"notes.txt": "Sums.\n"})
    yield run(world, "review --uncommitted", exits=6)
    [raw] = world.home.rglob("raw.md")
    raw.write_text(json.dumps(story.approval([])))
    yield "retry-validate", world.agent_loop("retry-validate", "--repair-dir", str(raw.parent))


def work(world: World) -> Stops:
    start_repository(world)
    Agents(world)
    yield run(world, "work 'Write add'", exits=5)
    yield run(world, "decide --confirm-plan")
    yield run(world, "work", exits=5)
    yield run(world, "decide --confirm-final")


def pull_request(world: World) -> Stops:
    hub = with_pull(world)
    Agents(world)
    world.env["GH_REPO"] = REPO
    hub.open_pull(head="labelled", labels=["go"])
    yield run(world, "pr 1 --dry-run")
    yield run(world, "run-pr-round --pr 1 --test-command true")
    yield run(world, "verify --pr 1", exits=4)
    yield run(world, "pr-fix --pr 1")
    # Set by hand, since a job that takes time would be seen in another state by each binary.
    hub.post(f"/repos/{REPO}/statuses", pull=1, context="test", state="pending")
    yield run(world, "pr 1 --test-command true --approved-followups summarize")
    yield run(world, "run-pr-fix --pr 1")
    hub.post(f"/repos/{REPO}/statuses", pull=1, context="test", state="success")
    yield run(world, "status --pr 1")
    yield run(world, f"pr 1 --test-command true {shlex.join(MERGE)}")
    yield run(world, f"watch --repo {REPO} --label go --list")
    yield run(world, f"watch --repo {REPO} --label go --once")


def review_bots(world: World) -> Stops:
    hub = with_pull(world)
    Agents(world)
    open_thread(hub, "It subtracts.")
    yield run(world, f"threads 1 --repo {REPO} --list")
    yield "threads, fixed", threads(hub, exits=6)
    pass_the_head(hub)
    yield "threads, clean", threads(hub)


def issues(world: World) -> Stops:
    with_issue(world)
    Agents(world)
    world.env["GH_REPO"] = REPO
    write_files(world.work, {"plan.md": "Append add(a, b) to calc.py.\n"})
    yield run(world, "discuss 1 --reviewers fixer,critic")
    yield run(world, "plan-round --issue 1 --plan-file plan.md")
    yield run(world, "status --issue 1")
    yield run(world, "implement --issue 1")
    yield run(world, "issue 1")
    yield run(world, "task-round --task 'Write sum' --plan-file plan.md")
    yield run(world, "decompose --issue 3")
    yield run(world, "task 'Write plus' --plan-first")


def setting_up(world: World) -> Stops:
    plant_bug(world, base={"Makefile": "test:\n\ttrue\n"})
    Agents(world)
    for line in (
        "demo",
        "init --dry-run",
        "profile",
        "containment-preflight",
        "skill install --agent claude",
        "completions bash",
        "man",
        "schedule list",
    ):
        yield run(world, line)
    yield "doctor", json.loads(world.run("agent-loop", "doctor", "--json").stdout)
    yield "run-tests", json.loads(world.output("agent-loop", "run-tests", "--json", "--", "true"))


TOURS = {
    tour.__name__: tour for tour in (local_review, host_and_jobs, work, pull_request, review_bots, issues, setting_up)
}


@check_each(TOURS)
def no_key_is_lost(world: World, tour: str) -> None:
    assert_no_key_is_lost(world, TOURS[tour])
