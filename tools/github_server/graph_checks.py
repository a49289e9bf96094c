"""GraphQL: check suites, check runs, statuses and workflow runs."""

from . import checks, merge_rules, shapes_ci
from .errors import ApiError
from .graph_base import Node
from .graph_commits import CommitNode
from .model import Pull, Repo, by_node_id, iso
from .model_ci import CheckRun, Run, Status, Suite, Workflow
from .web import Call, Json


def upper(word: str | None) -> str | None:
    return word and word.upper()


def named_pull(repo: Repo, node_id: str | None, number: int | None) -> Pull:
    if not node_id and number is None:
        raise ApiError(422, "A pull request ID or pull request number is required.")
    pull = by_node_id(Pull, node_id) if node_id else repo.issues.get(number or 0)
    if isinstance(pull, Pull):
        return pull
    raise ApiError(404, f"Could not resolve to a PullRequest with the number of {number}.")


class SuiteNode(Node[Suite]):
    typename = "CheckSuite"

    def __init__(self, call: Call, suite: Suite) -> None:
        super().__init__(call, suite)
        self.status, self.conclusion = suite.status.upper(), upper(suite.conclusion)
        self.repository, self.commit, self.workflow_run = suite.repo, CommitNode(call, suite.repo, suite.sha), suite.run
        self.resource_path = f"/{suite.repo.full_name}/commit/{suite.sha}/checks?check_suite_id={suite.id}"
        self.url = call.web + self.resource_path
        app = suite.app
        self.app = {"id": f"A_{app.id}", "databaseId": app.id, "slug": app.slug, "name": app.name}

    def check_runs(self, filter_by: Json | None = None) -> list[CheckRun]:
        suite, filters = self._item, filter_by or {}
        return [
            check
            for check in (suite.checks if filters.get("checkType") == "ALL" else suite.latest_checks)
            if filters.get("appId") in (None, suite.app.id)
            and filters.get("checkName") in (None, check.name)
            and filters.get("status") in (None, check.status.upper())
            and (not filters.get("statuses") or check.status.upper() in filters["statuses"])
            and (not filters.get("conclusions") or upper(check.conclusion) in filters["conclusions"])
        ]


class CheckRunNode(Node[CheckRun]):
    typename = "CheckRun"

    def __init__(self, call: Call, check: CheckRun) -> None:
        super().__init__(call, check)
        self.name, self.status, self.conclusion = check.name, check.status.upper(), upper(check.conclusion)
        self.started_at, self.completed_at = self.created_at, iso(check.completed_at)
        self.url = self.permalink = self.details_url = shapes_ci.check_page(call, check)
        self.title, self.summary, self.text = (check.output.get(name) for name in ("title", "summary", "text"))
        self.check_suite = check.suite
        self.annotations: list[Json] = []

    def is_required(self, pull_request_id: str | None = None, pull_request_number: int | None = None) -> bool:
        pull = named_pull(self._item.repo, pull_request_id, pull_request_number)
        return merge_rules.is_required(pull, self._item.name, self._item.suite.app.id)


class StatusNode(Node[Status]):
    typename = "StatusContext"

    def __init__(self, call: Call, status: Status) -> None:
        super().__init__(call, status)
        self.context, self.state, self.creator = status.context, status.state.upper(), status.creator
        self.description, self.target_url = status.description, status.target_url

    def is_required(self, pull_request_id: str | None = None, pull_request_number: int | None = None) -> bool:
        pull = named_pull(self._item.repo, pull_request_id, pull_request_number)
        return merge_rules.is_required(pull, self._item.context, checks.status_app_id(self._item))


class RunNode(Node[Run]):
    typename = "WorkflowRun"

    def __init__(self, call: Call, run: Run) -> None:
        super().__init__(call, run)
        self.event, self.run_number, self.run_attempt = run.event, run.number, run.attempt.number
        self.resource_path, self.url = run.web_path, call.web + run.web_path
        self.workflow, self.check_suite = run.workflow, run.suite
        self.file = {"path": run.workflow.path, "repositoryName": (run.workflow.source or run.repo).full_name}


class WorkflowNode(Node[Workflow]):
    typename, state = "Workflow", "ACTIVE"

    def __init__(self, call: Call, workflow: Workflow) -> None:
        super().__init__(call, workflow)
        self.name, self.resource_path, self.url = workflow.name, workflow.web_path, call.web + workflow.web_path
