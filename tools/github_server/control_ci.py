"""Control routes that seed checks, statuses, apps, workflows and runs."""

from . import checks, pulls, runs, shapes_ci
from .control import CONTROL, author, build
from .errors import ApiError, not_found
from .model import Repo, by_id
from .model_ci import HOLD_CONCLUSIONS, HOLD_STATUSES, Attempt, CheckApp, CiJob, Run, Workflow
from .web import Call, Response, reply

RUN_CHANGES = {"release": runs.release, "cancel": runs.cancel, "rerun": runs.rerun}


def target(call: Call) -> tuple[str, str]:
    """The branch and commit that `pull` or `ref` names."""
    if number := call.arg("pull", int, None):
        call.params["number"] = str(number)
        return call.pull.head_ref, call.pull.head_sha
    ref = call.arg("ref", str)
    return ref.removeprefix("refs/heads/"), checks.commit_sha(call.repo, ref)


def target_sha(call: Call) -> str:
    return target(call)[1]


def given_jobs(call: Call) -> list[CiJob]:
    jobs = [build(CiJob, job) for job in call.arg("jobs", list, [])]
    for position, job in enumerate(jobs):
        if not job.conclusions:
            raise ApiError(400, f"{job.name} has no conclusions")
        for conclusion in job.conclusions:
            checks.check_conclusion(conclusion)
        if not set(job.needs) <= {earlier.name for earlier in jobs[:position]}:
            raise ApiError(400, f"{job.name} may need only jobs listed before it")
    return jobs


def given_hold(call: Call) -> str | None:
    hold, holds = call.arg("hold", str, None), (*HOLD_CONCLUSIONS, *HOLD_STATUSES)
    if hold not in (None, *holds):
        raise ApiError(400, f"hold must be one of {holds}")
    return hold


def given_source(call: Call) -> Repo | None:
    name = call.arg("source", str, None)
    return call.hub.repo(name) if name else None


def add_workflow(call: Call, events: list[str], hold: str | None) -> Workflow:
    name, file = call.arg("name", str, "CI"), call.arg("file", str, "ci.yml")
    workflow = Workflow(call.repo, name, file, events, given_jobs(call), hold, given_source(call))
    call.repo.workflows.append(workflow)
    return workflow


@CONTROL.on("POST /repos/{repo}/checks")
def create_check(call: Call) -> Response:
    name, conclusion = call.arg("name", str), call.arg("conclusion", str, None)
    app, duration_ms = CheckApp(call.arg("app", str, "external-ci")), call.arg("duration_ms", int, 0)
    check = checks.add_app_check(call.repo, target_sha(call), app, name, conclusion, duration_ms)
    check.output = call.arg("output", dict, {})
    return reply(shapes_ci.check_run(call, check), 201)


@CONTROL.on("POST /repos/{repo}/statuses")
def create_status(call: Call) -> Response:
    context, state = call.arg("context", str), call.arg("state", str)
    status = checks.add_status(call.repo, target_sha(call), context, state, author(call, call.repo))
    return reply(shapes_ci.status(call, status), 201)


@CONTROL.on("POST /repos/{repo}/apps")
def install_app(call: Call) -> Response:
    call.repo.installed_apps.append(app := CheckApp(call.arg("slug", str)))
    for pull in call.repo.pulls:
        if pull.state == "open":
            pulls.open_app_suites(pull)
    return reply({"id": app.id, "slug": app.slug, "name": app.name}, 201)


@CONTROL.on("POST /repos/{repo}/workflows")
def create_workflow(call: Call) -> Response:
    call.arg("jobs", list)
    workflow = add_workflow(call, call.arg("on", list, ["pull_request", "workflow_dispatch"]), given_hold(call))
    return reply(shapes_ci.workflow(call, workflow), 201)


@CONTROL.on("POST /repos/{repo}/runs")
def start_run(call: Call) -> Response:
    (branch, sha), jobs, hold = target(call), given_jobs(call), given_hold(call)
    wanted = (call.arg("file", str, "ci.yml"), given_source(call))
    known = next((workflow for workflow in call.repo.workflows if (workflow.file, workflow.source) == wanted), None)
    workflow = known or add_workflow(call, events=[], hold=None)
    event, actor = call.arg("event", str, "pull_request"), author(call, call.repo)
    attempt = Attempt(1, 0 if jobs else workflow.starts, hold)
    run = runs.start_with(workflow, event, branch, sha, actor, jobs or workflow.jobs, attempt)
    return reply(shapes_ci.run(call, run), 201)


@CONTROL.on("POST /repos/{repo}/runs/{id}/{change}")
def change_run(call: Call) -> Response:
    if call.params["change"] not in RUN_CHANGES:
        raise not_found()
    RUN_CHANGES[call.params["change"]](run := by_id(Run, call.id, call.repo))
    return reply(shapes_ci.run(call, run))
