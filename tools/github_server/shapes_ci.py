"""The JSON shapes of REST replies about checks, statuses and Actions."""

from .model import Repo, iso
from .model_ci import CheckApp, CheckRun, Run, Status, Suite, Workflow
from .shapes import identity, record, repo_url, repository, user
from .web import Call, Json


def check_page(call: Call, item: CheckRun) -> str:
    where = f"actions/runs/{item.run.id}/job" if item.run else "runs"
    return f"{call.web}/{item.repo.full_name}/{where}/{item.id}"


def _progress(call: Call, item: CheckRun) -> Json:
    return identity(item) | {
        "name": item.name,
        "head_sha": item.sha,
        "status": item.status,
        "conclusion": item.conclusion,
        "started_at": iso(item.created_at),
        "completed_at": iso(item.completed_at),
        "html_url": check_page(call, item),
    }


def check_run(call: Call, item: CheckRun) -> Json:
    url = f"{repo_url(call, item.repo)}/check-runs/{item.id}"
    output = {name: item.output.get(name) for name in ("title", "summary", "text")}
    return _progress(call, item) | {
        "url": url,
        "details_url": check_page(call, item),
        "external_id": "",
        "check_suite": {"id": item.suite.id},
        "output": output | {"annotations_count": 0, "annotations_url": f"{url}/annotations"},
        "app": _app(call, item.suite.app, item.repo),
        "pull_requests": [],
    }


def suite(call: Call, item: Suite) -> Json:
    url = f"{repo_url(call, item.repo)}/check-suites/{item.id}"
    pushed = (pull.head_ref for pull in item.repo.pulls if (pull.head_repo, pull.head_sha) == (item.repo, item.sha))
    return record(item) | {
        "head_branch": item.run.branch if item.run else next(pushed, None),
        "head_sha": item.sha,
        "status": item.status,
        "conclusion": item.conclusion,
        "url": url,
        "before": None,
        "after": item.sha,
        "pull_requests": [],
        "app": _app(call, item.app, item.repo),
        "repository": repository(call, item.repo),
        "head_commit": _head_commit(item),
        "latest_check_runs_count": len(item.latest_checks),
        "check_runs_url": f"{url}/check-runs",
    }


def _head_commit(item: Suite) -> Json:
    head = item.repo.git.commit(item.sha)
    person = {"name": head.author, "email": head.email}
    return {
        "id": head.sha,
        "tree_id": head.tree,
        "message": head.message,
        "timestamp": iso(head.time),
        "author": person,
        "committer": person,
    }


def _app(call: Call, app: CheckApp, repo: Repo) -> Json:
    page = f"{call.web}/apps/{app.slug}"
    return record(repo) | {
        "id": app.id,
        "node_id": f"A_{app.id}",
        "slug": app.slug,
        "name": app.name,
        "owner": user(call, repo.owner),
        "description": None,
        "external_url": page,
        "html_url": page,
        "permissions": {},
        "events": [],
    }


def status(call: Call, item: Status) -> Json:
    return record(item) | {
        "url": f"{repo_url(call, item.repo)}/statuses/{item.sha}",
        "state": item.state,
        "context": item.context,
        "description": item.description,
        "target_url": item.target_url,
        "avatar_url": None,
        "creator": user(call, item.creator),
    }


def workflow(call: Call, item: Workflow) -> Json:
    page = call.web + item.web_path
    return record(item) | {
        "name": item.name,
        "path": item.path,
        "state": "active",
        "url": f"{repo_url(call, item.repo)}/actions/workflows/{item.id}",
        "html_url": page,
        "badge_url": f"{page}/badge.svg",
    }


def run(call: Call, item: Run) -> Json:
    base, head = repo_url(call, item.repo), item.repo.git.commit(item.sha)
    url, workflows = f"{base}/actions/runs/{item.id}", "required_workflows" if item.workflow.source else "workflows"
    return record(item) | {
        "name": item.workflow.name,
        "display_title": head.message.partition("\n")[0],
        "path": item.workflow.path,
        "workflow_id": item.workflow.id,
        "check_suite_id": item.suite.id,
        "run_number": item.number,
        "run_attempt": item.attempt.number,
        "run_started_at": iso(item.attempt.started_at),
        "event": item.event,
        "status": item.status,
        "conclusion": item.conclusion,
        "head_branch": item.branch,
        "head_sha": item.sha,
        "actor": user(call, item.actor),
        "url": url,
        "html_url": call.web + item.web_path,
        **{f"{name}_url": f"{url}/{name}" for name in ("jobs", "logs", "artifacts", "cancel", "rerun")},
        "check_suite_url": f"{base}/check-suites/{item.suite.id}",
        "workflow_url": f"{base}/actions/{workflows}/{item.workflow.id}",
        "pull_requests": [],
        "repository": repository(call, item.repo),
        "head_repository": repository(call, item.repo),
        "head_commit": _head_commit(item.suite),
    }


def job(call: Call, item: CheckRun) -> Json:
    assert item.run
    base, progress = repo_url(call, item.repo), _progress(call, item)
    step = {name: progress[name] for name in ("name", "status", "conclusion", "started_at", "completed_at")}
    return progress | {
        "url": f"{base}/actions/jobs/{item.id}",
        "check_run_url": f"{base}/check-runs/{item.id}",
        "run_id": item.run.id,
        "run_url": f"{base}/actions/runs/{item.run.id}",
        "run_attempt": item.attempt,
        "workflow_name": item.run.workflow.name,
        "head_branch": item.run.branch,
        "created_at": iso(item.created_at),
        "steps": [] if item.status == "waiting" else [step | {"number": 1}],
        "labels": [],
        **dict.fromkeys(("runner_id", "runner_name", "runner_group_id", "runner_group_name")),
    }
