"""Scripted workflow runs: starting them, moving their jobs along, and what a person can do to them."""

import time

from . import checks
from .errors import ApiError
from .model import User
from .model_ci import ACTIONS, Attempt, CheckRun, CiJob, Run, Suite, Workflow


def start(workflow: Workflow, event: str, branch: str, sha: str, actor: User) -> Run:
    attempt = Attempt(1, workflow.starts, workflow.hold)
    return start_with(workflow, event, branch, sha, actor, workflow.jobs, attempt)


def start_with(
    workflow: Workflow, event: str, branch: str, sha: str, actor: User, plan: list[CiJob], attempt: Attempt
) -> Run:
    repo = workflow.repo
    number = 1 + sum(run.workflow is workflow for run in repo.runs)
    repo.suites.append(suite := Suite(repo, sha, ACTIONS))
    run = suite.run = Run(repo, suite, workflow, number, event, branch, actor, plan, attempt)
    repo.runs.append(run)
    workflow.starts += 1
    advance(run)
    return run


def advance(run: Run) -> None:
    """Gives a check run to each job whose time has come. Until then a job shows nowhere."""
    attempt = run.attempt
    if attempt.hold or attempt.cancelled:
        return
    for position, job in enumerate(run.plan):
        if position in attempt.jobs or (job.held and not attempt.released_at):
            continue
        needed = [attempt.jobs.get(index) for index, other in enumerate(run.plan) if other.name in job.needs]
        ends = [check.completed_at for check in needed if check and check.completed_at]
        released_at = attempt.released_at if job.held else None
        due = max([released_at or attempt.started_at, *ends]) + job.start_delay_ms / 1000
        if len(ends) < len(needed) or time.time() < due:
            continue
        check = attempt.jobs[position] = checks.add_check(run.suite, job.name, None)
        check.created_at = check.updated_at = check.ends_at = due
        check.attempt = attempt.number
        if any(other and other.conclusion != "success" for other in needed):
            check.outcome = "skipped"
        elif job.environment and not attempt.released_at:
            check.unfinished_status = "waiting"
        else:
            _begin(check, job, attempt.turn, due)


def _begin(check: CheckRun, job: CiJob, turn: int, moment: float) -> None:
    check.outcome = job.conclusions[min(turn, len(job.conclusions) - 1)]
    check.unfinished_status, check.ends_at, check.log = "in_progress", moment + job.duration_ms / 1000, job.log


def release(run: Run) -> None:
    """Lifts the hold on the whole run or, if it has none, lets its held and waiting jobs go."""
    attempt, now = run.attempt, time.time()
    if run.conclusion not in (None, "action_required"):
        raise ApiError(409, "This workflow run is completed")
    if attempt.hold:
        attempt.hold, attempt.started_at = None, now
    else:
        attempt.released_at = now
        for position, check in attempt.jobs.items():
            if check.status == "waiting":
                _begin(check, run.plan[position], attempt.turn, now)
    _changed(run)


def approve(run: Run) -> None:
    if run.conclusion != "action_required":
        raise ApiError(403, "This workflow run is not waiting for approval")
    release(run)


def cancel(run: Run) -> None:
    if run.conclusion:
        raise ApiError(409, "Cannot cancel a workflow run that is completed.")
    run.attempt.cancelled = True
    for check in run.jobs:
        if not check.conclusion:
            check.outcome, check.ends_at = "cancelled", time.time()
    _changed(run)


def rerun(run: Run) -> None:
    """A new attempt keeps the run's id and suite, and gets new check runs."""
    if not run.conclusion:
        raise ApiError(403, "This workflow is already running")
    if run.conclusion != "cancelled" and run.attempt.hold:
        raise ApiError(403, "This workflow run cannot be retried")
    own_plan = run.plan is not run.workflow.jobs
    run.attempt = Attempt(run.attempt.number + 1, run.attempt.turn + 1 if own_plan else run.workflow.starts)
    run.workflow.starts += 1
    _changed(run)


def _changed(run: Run) -> None:
    run.touch()
    run.suite.touch()
    advance(run)
