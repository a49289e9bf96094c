"""Rulesets: their rules in the shape of the REST API, and the branches they apply to."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from .model import MERGE_METHODS, Entity, Repo, User


@dataclass
class RequiredCheck:
    context: str
    integration_id: int | None = None


@dataclass
class RequiredWorkflow:
    path: str
    repository_id: int
    ref: str | None = None
    sha: str | None = None


@dataclass
class RequiredStatusChecksParameters:
    required_status_checks: list[RequiredCheck]
    strict_required_status_checks_policy: bool = False
    do_not_enforce_on_create: bool = False


@dataclass
class WorkflowsParameters:
    workflows: list[RequiredWorkflow]
    do_not_enforce_on_create: bool = False


@dataclass
class PullRequestParameters:
    required_approving_review_count: int = 0
    dismiss_stale_reviews_on_push: bool = False
    require_code_owner_review: bool = False
    require_last_push_approval: bool = False
    required_review_thread_resolution: bool = False
    allowed_merge_methods: list[str] = field(default_factory=lambda: list(MERGE_METHODS))


Parameters = RequiredStatusChecksParameters | WorkflowsParameters | PullRequestParameters


@dataclass(eq=False)
class Ruleset(Entity):
    PREFIX = "RRS"
    repo: Repo
    name: str
    enforcement: str
    branches: list[str]
    bypass: list[User]
    rules: list[Rule] = field(default_factory=list)

    def covers(self, branch: str) -> bool:
        special = ("~ALL", "~DEFAULT_BRANCH") if branch == self.repo.default_branch else ("~ALL",)
        return any(pattern in special or _matches(branch, pattern) for pattern in self.branches)


@dataclass(eq=False)
class Rule(Entity):
    PREFIX = "RRU"
    ruleset: Ruleset
    type: str
    parameters: Parameters | None


def _matches(branch: str, pattern: str) -> bool:
    """Part by part, because GitHub's `*` does not match a slash."""
    parts, wanted = branch.split("/"), pattern.removeprefix("refs/heads/").split("/")
    return len(parts) == len(wanted) and all(map(fnmatchcase, parts, wanted))


def active_rules(repo: Repo, branch: str) -> list[Rule]:
    applied = (ruleset for ruleset in repo.rulesets if ruleset.enforcement == "active" and ruleset.covers(branch))
    return [rule for ruleset in applied for rule in ruleset.rules]


def parse_parameters(type: str, parameters: dict[str, Any] | None = None) -> Parameters | None:
    """Refuses a rule that this server would list but fail to enforce on a merge."""
    given = dict(parameters or {})
    if type == "required_status_checks":
        required = [RequiredCheck(**check) for check in given.pop("required_status_checks", [])]
        return RequiredStatusChecksParameters(required, **given)
    if type == "workflows":
        return WorkflowsParameters([RequiredWorkflow(**file) for file in given.pop("workflows", [])], **given)
    if type == "pull_request":
        parsed = PullRequestParameters(**given)
        if parsed.require_code_owner_review or parsed.require_last_push_approval:
            raise ValueError("code owners and approval of the last push are not modelled")
        if not set(parsed.allowed_merge_methods) <= set(MERGE_METHODS):
            raise ValueError(f"allowed_merge_methods must be among {MERGE_METHODS}")
        return parsed
    if type in ("creation", "deletion", "non_fast_forward", "required_linear_history"):
        return None
    raise ValueError(f"rules of type {type} are not modelled")


def as_json(parameters: Parameters) -> dict[str, Any]:
    """REST leaves out an optional member that is not set."""
    return asdict(parameters, dict_factory=lambda pairs: {name: value for name, value in pairs if value is not None})
