"""What classic protection and rulesets demand of a pull request before it merges."""

from dataclasses import dataclass

from . import checks, rulesets
from .model import Pull, Review, User
from .rulesets import (
    Parameters,
    PullRequestParameters,
    RequiredCheck,
    RequiredStatusChecksParameters,
    RequiredWorkflow,
    Ruleset,
    WorkflowsParameters,
)

BEHIND = "Head branch is out of date"
NOT_LINEAR = "This branch must not contain merge commits."
UNRESOLVED = "A conversation must be resolved before this pull request can be merged."


@dataclass
class Violation:
    reason: str
    # None for classic protection.
    ruleset: Ruleset | None


def demands(pull: Pull) -> list[tuple[Parameters, Ruleset | None]]:
    """The rules on the base branch, with classic protection put in the same terms."""
    classic = pull.repo.protection_of(pull.base_ref)
    required = [RequiredCheck(name) for name in classic.checks]
    found: list[tuple[Parameters, Ruleset | None]] = [
        (RequiredStatusChecksParameters(required, classic.up_to_date), None)
    ]
    if classic.pull_request or classic.approvals:
        found.append((PullRequestParameters(classic.approvals), None))
    rules = rulesets.active_rules(pull.repo, pull.base_ref)
    return found + [(rule.parameters, rule.ruleset) for rule in rules if rule.parameters]


def review_demands(pull: Pull) -> list[PullRequestParameters]:
    return [demand for demand, _ in demands(pull) if isinstance(demand, PullRequestParameters)]


def is_required(pull: Pull, name: str, app_id: int | None) -> bool:
    return any(
        check.context == name and check.integration_id in (None, app_id)
        for demand, _ in demands(pull)
        if isinstance(demand, RequiredStatusChecksParameters)
        for check in demand.required_status_checks
    )


def standing_reviews(pull: Pull, writers_only: bool) -> list[Review]:
    """Each author's last verdict. A dismissed one leaves none: it does not revive the one before."""
    last = {review.author: review for review in pull.reviews if review.state not in ("COMMENTED", "PENDING")}
    role = "write" if writers_only else "none"
    return [review for author, review in last.items() if review.state != "DISMISSED" and pull.repo.allows(author, role)]


def review_decision(pull: Pull) -> str | None:
    approvals = max((demand.required_approving_review_count for demand in review_demands(pull)), default=0)
    if not approvals:
        return None
    verdicts = [review.state for review in standing_reviews(pull, writers_only=True)]
    if "CHANGES_REQUESTED" in verdicts:
        return "CHANGES_REQUESTED"
    return "APPROVED" if len(verdicts) >= approvals else "REVIEW_REQUIRED"


def dismiss_stale_approvals(pull: Pull) -> None:
    if any(demand.dismiss_stale_reviews_on_push for demand in review_demands(pull)):
        for review in pull.reviews:
            if review.state == "APPROVED":
                review.state = "DISMISSED"


def violations(pull: Pull, method: str | None = None) -> list[Violation]:
    found = []
    for demand, ruleset in demands(pull):
        if isinstance(demand, RequiredStatusChecksParameters):
            reasons = _unmet_checks(pull, demand)
        elif isinstance(demand, WorkflowsParameters):
            reasons = _unmet_workflows(pull, demand)
        else:
            reasons = _unmet_reviews(pull, demand, method)
        found += [Violation(reason, ruleset) for reason in reasons]
    if pull.repo.protection_of(pull.base_ref).resolved_threads and _has_open_thread(pull):
        found.append(Violation(UNRESOLVED, None))
    if method == "merge":
        rules = rulesets.active_rules(pull.repo, pull.base_ref)
        found += [Violation(NOT_LINEAR, rule.ruleset) for rule in rules if rule.type == "required_linear_history"]
        if pull.repo.protection_of(pull.base_ref).linear_history:
            found.append(Violation(NOT_LINEAR, None))
    return found


def refusal(pull: Pull, actor: User, method: str) -> str | None:
    """Why `actor` may not merge. A bypass actor passes its own rulesets without asking to."""
    binding = [found for found in violations(pull, method) if not (found.ruleset and actor in found.ruleset.bypass)]
    if any(found.ruleset for found in binding):
        return "Repository rule violations found\n\n" + "".join(f"{found.reason}\n\n" for found in binding)
    return " ".join(found.reason for found in binding) or None


def _unmet_checks(pull: Pull, demand: RequiredStatusChecksParameters) -> list[str]:
    strict = demand.strict_required_status_checks_policy
    if strict and pull.repo.git.merge_base(pull.base_sha, pull.head_sha) != pull.base_sha:
        return [BEHIND]
    results, reasons = checks.results(pull.repo, pull.head_sha), []
    for check in demand.required_status_checks:
        states = {r.state for r in results if r.name == check.context and check.integration_id in (None, r.app_id)}
        if states != {"success"}:
            condition = "failing" if "failure" in states else "in progress" if states else "expected"
            reasons.append(f'Required status check "{check.context}" is {condition}.')
    return reasons


def _unmet_workflows(pull: Pull, demand: WorkflowsParameters) -> list[str]:
    names = [name for required in demand.workflows if (name := _name_unless_passed(pull, required))]
    if len(names) == 1:
        return [f"Required workflow '{names[0]}' is not satisfied"]
    return [f"Required workflows '{', '.join(names)}' are not satisfied"] if names else []


def _name_unless_passed(pull: Pull, required: RequiredWorkflow) -> str | None:
    """The repository's own workflow of the same path does not stand in for the required one."""
    for run in reversed(pull.repo.runs):
        source = run.workflow.source
        if (
            source
            and (source.id, run.workflow.path, run.sha) == (required.repository_id, required.path, pull.head_sha)
            and run.event in ("pull_request", "pull_request_target")
        ):
            return None if run.conclusion in checks.PASSING else run.workflow.name
    return required.path


def _unmet_reviews(pull: Pull, demand: PullRequestParameters, method: str | None) -> list[str]:
    verdicts = [review.state for review in standing_reviews(pull, writers_only=True)]
    approvals, reasons = demand.required_approving_review_count, []
    if objections := verdicts.count("CHANGES_REQUESTED"):
        noun = "review" if objections == 1 else "reviews"
        reasons.append(f"{objections} {noun} requesting changes by reviewers with write access.")
    elif len(verdicts) < approvals:
        noun = "review is" if approvals == 1 else "reviews are"
        reasons.append(f"At least {approvals} approving {noun} required by reviewers with write access.")
    if demand.required_review_thread_resolution and _has_open_thread(pull):
        reasons.append(UNRESOLVED)
    if method and method not in demand.allowed_merge_methods:
        reasons.append(f"The merge method {method} is not allowed on this branch.")
    return reasons


def _has_open_thread(pull: Pull) -> bool:
    return not all(thread.resolved_by for thread in pull.threads)
