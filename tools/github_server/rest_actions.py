"""REST: workflows, their runs and their jobs."""

from . import runs, shapes_ci
from .errors import ApiError, not_found
from .model import by_id
from .model_ci import CheckRun, Run, Workflow
from .web import REST, Call, Response, reply


def own_workflows(call: Call) -> list[Workflow]:
    """A workflow that a ruleset brings in has runs here, but is not listed."""
    return [workflow for workflow in call.repo.workflows if not workflow.source]


def run_to_change(call: Call) -> Run:
    call.repo.require(call.actor, "write")
    return by_id(Run, call.id, call.repo)


def named_workflow(call: Call) -> Workflow:
    for workflow in own_workflows(call):
        if call.params["workflow"] in (workflow.file, str(workflow.id)):
            return workflow
    raise not_found()


def named_job(call: Call) -> CheckRun:
    if (job := by_id(CheckRun, call.id, call.repo)).run:
        return job
    raise not_found()


@REST.on("GET /repos/{repo}/actions/workflows")
def list_workflows(call: Call) -> Response:
    return call.page(own_workflows(call), shapes_ci.workflow, "workflows")


@REST.on("GET /repos/{repo}/actions/workflows/{workflow}")
def get_workflow(call: Call) -> Response:
    return reply(shapes_ci.workflow(call, named_workflow(call)))


@REST.on("POST /repos/{repo}/actions/workflows/{workflow}/dispatches")
def dispatch(call: Call) -> Response:
    call.repo.require(call.actor, "write")
    workflow, branch = named_workflow(call), call.arg("ref", str).removeprefix("refs/heads/")
    if "workflow_dispatch" not in workflow.events:
        raise ApiError(422, "Workflow does not have 'workflow_dispatch' trigger")
    sha = call.repo.git.branch(branch)
    if sha is None:
        raise ApiError(422, f"No ref found for: {branch}")
    run = shapes_ci.run(call, runs.start(workflow, "workflow_dispatch", branch, sha, call.actor))
    if call.arg("return_run_details", bool, False):
        return reply({"workflow_run_id": run["id"], "run_url": run["url"], "html_url": run["html_url"]})
    return Response(204)


@REST.on("GET /repos/{repo}/actions/runs")
@REST.on("GET /repos/{repo}/actions/workflows/{workflow}/runs")
def list_runs(call: Call) -> Response:
    workflow = named_workflow(call) if "workflow" in call.params else None
    found = [
        run
        for run in reversed(call.repo.runs)
        if workflow in (None, run.workflow)
        and call.param("head_sha") in ("", run.sha)
        and call.param("branch") in ("", run.branch)
        and call.param("event") in ("", run.event)
        and call.param("status") in ("", run.status, run.conclusion)
    ]
    return call.page(found, shapes_ci.run, "workflow_runs")


@REST.on("GET /repos/{repo}/actions/runs/{id}")
def get_run(call: Call) -> Response:
    return reply(shapes_ci.run(call, by_id(Run, call.id, call.repo)))


@REST.on("GET /repos/{repo}/actions/runs/{id}/jobs")
def list_jobs(call: Call) -> Response:
    run = by_id(Run, call.id, call.repo)
    return call.page(run.suite.checks if call.param("filter") == "all" else run.jobs, shapes_ci.job, "jobs")


@REST.on("POST /repos/{repo}/actions/runs/{id}/approve")
def approve_run(call: Call) -> Response:
    runs.approve(run_to_change(call))
    return reply({}, 201)


@REST.on("POST /repos/{repo}/actions/runs/{id}/cancel")
def cancel_run(call: Call) -> Response:
    runs.cancel(run_to_change(call))
    return reply({}, 202)


@REST.on("POST /repos/{repo}/actions/runs/{id}/rerun")
def rerun(call: Call) -> Response:
    runs.rerun(run_to_change(call))
    return reply({}, 201)


@REST.on("GET /repos/{repo}/actions/jobs/{id}")
def get_job(call: Call) -> Response:
    return reply(shapes_ci.job(call, named_job(call)))


@REST.on("GET /repos/{repo}/actions/jobs/{id}/logs")
def job_log_redirect(call: Call) -> Response:
    return Response(302, headers={"Location": f"{shapes_ci.job(call, named_job(call))['url']}/logs/text"})


@REST.on("GET /repos/{repo}/actions/jobs/{id}/logs/text")
def job_log(call: Call) -> Response:
    return Response(200, named_job(call).log.encode(), {"Content-Type": "text/plain"})
