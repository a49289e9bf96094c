"""The workflows that commit: what each starts from, and the commands that a user types."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from acceptance import story
from acceptance.world import write_files

from .seats import BASE_TREE
from .site import Site

BRANCH = "feature"
ISSUE_BRANCH = "agent-loop/issue-1"
TASK = "Write add"


@dataclass(frozen=True)
class Step:
    """A command that is disturbed and rerun."""

    args: list[str]
    # Of an undisturbed run.
    exit_code: int = 0
    # A command that is run once before it, undisturbed.
    preceded_by: list[str] | None = None


@dataclass(frozen=True)
class Workflow:
    name: str
    set_up: list[Callable[[Site], None]]
    steps: list[Step]
    branch: str = BRANCH
    # The kinds of reply for which the coder edits.
    edits: tuple[str, ...] = ("coder_followup",)


def start_branch(site: Site) -> None:
    site.git("init", "--quiet", "--template=", "--initial-branch", "main")
    write_files(site.work, BASE_TREE)
    site.git("add", "--all")
    site.git("commit", "--quiet", "--message", "Start")
    site.git("switch", "--quiet", "--create", BRANCH)


def commit_bug(site: Site) -> None:
    write_files(site.work, {story.FILE: story.BUGGY})
    site.git("commit", "--quiet", "--all", "--message", TASK)


def create_remote(site: Site) -> None:
    site.remote = Path(site.hub.post("/repos", name=site.repo, files=BASE_TREE)["path"])
    site.env["GH_REPO"] = site.repo


def clone(site: Site) -> None:
    site.git("clone", "--quiet", "--template=", "--no-hardlinks", str(site.remote), ".")
    site.git("remote", "set-url", "origin", f"{site.hub.url}/{site.repo}.git")


def open_pull(site: Site) -> None:
    site.hub.post(f"/repos/{site.repo}/pulls", title=TASK, head=BRANCH, user="alice", files={story.FILE: story.BUGGY})


def open_issue(site: Site) -> None:
    site.hub.post(f"/repos/{site.repo}/issues", title=TASK, body="It returns the sum.", user="alice")


BOTH_EDITS = ("issue_implementation", "coder_followup")
PLAN = Step(["work", TASK], exit_code=5)
CODE = Step(["work", TASK], exit_code=5, preceded_by=["decide", "--confirm-plan"])
FIX = Step(["pr-fix", "--pr", "1"], preceded_by=["pr-round", "--pr", "1"])

# `pr` and `task` start in the user's clone, and `issue` and `pr-fix` with none.
WORKFLOWS = {
    workflow.name: workflow
    for workflow in [
        Workflow("review", [start_branch, commit_bug], [Step(["review", "main"])]),
        Workflow("work", [start_branch], [PLAN, CODE], edits=BOTH_EDITS),
        Workflow("pr", [create_remote, open_pull, clone], [Step(["pr", "1"])]),
        Workflow("issue", [create_remote, open_issue], [Step(["issue", "1"])], ISSUE_BRANCH, BOTH_EDITS),
        Workflow("task", [create_remote, clone], [Step(["task", TASK])], ISSUE_BRANCH, BOTH_EDITS),
        Workflow("pr-fix", [create_remote, open_pull], [FIX]),
    ]
}
