"""The data of CI: apps, check suites, check runs, statuses, workflows and their runs."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Any
from zlib import crc32

from .model import Entity, Repo, User

# A suite takes the first of these that one of its check runs has.
WORST_FIRST = ("action_required", "cancelled", "timed_out", "failure", "startup_failure", "stale", "success", "neutral")
# A run that has no jobs yet shows why either as its conclusion or as its status.
HOLD_CONCLUSIONS = ("action_required", "startup_failure", "failure")
HOLD_STATUSES = ("requested", "queued", "pending")


@dataclass(frozen=True)
class CheckApp:
    slug: str

    @property
    def id(self) -> int:
        return 15368 if self == ACTIONS else 100_000 + crc32(self.slug.encode()) % 900_000

    @property
    def name(self) -> str:
        return "GitHub Actions" if self == ACTIONS else self.slug.replace("-", " ").title()


ACTIONS = CheckApp("github-actions")


@dataclass(eq=False)
class Suite(Entity):
    """An app has one for each commit, except Actions, which has one for each run."""

    PREFIX = "CS"
    repo: Repo
    sha: str
    app: CheckApp
    run: Run | None = None
    checks: list[CheckRun] = field(default_factory=list)

    @property
    def latest_checks(self) -> list[CheckRun]:
        return self.run.jobs if self.run else list({check.name: check for check in self.checks}.values())

    @property
    def conclusion(self) -> str | None:
        if self.run:
            return self.run.conclusion
        conclusions = {check.conclusion for check in self.latest_checks}
        if not conclusions or None in conclusions:
            return None
        return next((conclusion for conclusion in WORST_FIRST if conclusion in conclusions), "skipped")

    @property
    def status(self) -> str:
        if self.run:
            return self.run.status
        if self.conclusion:
            return "completed"
        return "queued" if all(check.status == "queued" for check in self.latest_checks) else "in_progress"


@dataclass(eq=False)
class CheckRun(Entity):
    """Also stands for an Actions job, which shares its id on GitHub."""

    PREFIX = "CR"
    repo: Repo
    suite: Suite
    name: str
    outcome: str | None
    ends_at: float = 0
    unfinished_status: str = "in_progress"
    output: dict[str, Any] = field(default_factory=dict)
    log: str = ""
    attempt: int = 1

    @property
    def sha(self) -> str:
        return self.suite.sha

    @property
    def run(self) -> Run | None:
        return self.suite.run

    @property
    def conclusion(self) -> str | None:
        return self.outcome if time.time() >= self.ends_at else None

    @property
    def status(self) -> str:
        return "completed" if self.conclusion else self.unfinished_status

    @property
    def completed_at(self) -> float | None:
        return max(self.ends_at, self.updated_at) if self.conclusion else None


@dataclass(eq=False)
class Status(Entity):
    PREFIX = "SC"
    repo: Repo
    sha: str
    context: str
    state: str
    creator: User
    description: str | None = None
    target_url: str | None = None


@dataclass
class CiJob:
    """A check that starts by itself; each start takes the next conclusion, and the last repeats."""

    name: str
    conclusions: list[str | None] = field(default_factory=lambda: ["success"])
    duration_ms: int = 0
    log: str = ""
    needs: list[str] = field(default_factory=list)
    start_delay_ms: int = 0
    held: bool = False
    environment: str | None = None


@dataclass(eq=False)
class Workflow(Entity):
    PREFIX = "W"
    repo: Repo
    name: str
    file: str
    events: list[str]
    jobs: list[CiJob]
    hold: str | None = None
    # The repository that holds the file, for a workflow that a ruleset brings in.
    source: Repo | None = None
    starts: int = 0

    @property
    def path(self) -> str:
        return f".github/workflows/{self.file}"

    @property
    def web_path(self) -> str:
        tail = f"required/{self.source.full_name}/{self.path}" if self.source else self.file
        return f"/{self.repo.full_name}/actions/workflows/{tail}"


@dataclass
class Attempt:
    number: int
    # Which of each job's conclusions applies.
    turn: int
    hold: str | None = None
    started_at: float = field(default_factory=time.time)
    released_at: float | None = None
    cancelled: bool = False
    # By position in the run's plan, because the jobs of a matrix may share a name.
    jobs: dict[int, CheckRun] = field(default_factory=dict)


@dataclass(eq=False)
class Run(Entity):
    PREFIX = "WFR"
    repo: Repo
    suite: Suite
    workflow: Workflow
    number: int
    event: str
    branch: str
    actor: User
    plan: list[CiJob]
    attempt: Attempt

    @property
    def sha(self) -> str:
        return self.suite.sha

    @property
    def web_path(self) -> str:
        return f"/{self.repo.full_name}/actions/runs/{self.id}"

    @property
    def jobs(self) -> list[CheckRun]:
        return list(self.attempt.jobs.values())

    @property
    def conclusion(self) -> str | None:
        if self.attempt.cancelled:
            return "cancelled"
        if hold := self.attempt.hold:
            return hold if hold in HOLD_CONCLUSIONS else None
        conclusions = {job.conclusion for job in self.jobs}
        if None in conclusions or len(self.jobs) < len(self.plan):
            return None
        if conclusions & {"failure", "timed_out"}:
            return "failure"
        if conclusions == {"skipped"}:
            return "skipped"
        return "cancelled" if "cancelled" in conclusions else "success"

    @property
    def status(self) -> str:
        if self.conclusion:
            return "completed"
        unfinished = {job.status for job in self.jobs} - {"completed"}
        return self.attempt.hold or ("waiting" if unfinished == {"waiting"} else "in_progress")
