"""GraphQL: branches, with their classic protection and their rules."""

from __future__ import annotations

from . import checks, rulesets, tokens
from .errors import ApiError
from .graph_base import Node
from .graph_commits import CommitNode
from .model import Repo
from .rulesets import Parameters, PullRequestParameters, Rule, Ruleset
from .web import Call, Json


class RefNode:
    typename, prefix = "Ref", "refs/heads/"

    def __init__(self, call: Call, repo: Repo, name: str, sha: str) -> None:
        self._repo, self._sha = repo, sha
        self.id, self.name, self.target = f"REF_{repo.id}_{name}", name, CommitNode(call, repo, sha)
        self._call = call

    @classmethod
    def of(cls, call: Call, repo: Repo, name: str) -> RefNode | None:
        sha = repo.git.branch(name)
        return cls(call, repo, name, sha) if sha else None

    def _protection(self) -> Json | None:
        classic = self._repo.protection_of(self.name)
        if not classic.enabled:
            return None
        return {
            "pattern": self.name,
            "requiresStatusChecks": bool(classic.checks),
            "requiresStrictStatusChecks": classic.up_to_date,
            "requiredStatusCheckContexts": classic.checks,
            "requiresApprovingReviews": classic.pull_request or classic.approvals > 0,
            "requiredApprovingReviewCount": classic.approvals,
            "requiresConversationResolution": classic.resolved_threads,
            "requiresLinearHistory": classic.linear_history,
        }

    def branch_protection_rule(self) -> Json | None:
        """For administrators only."""
        actor, protection = self._call.actor, self._protection()
        is_admin = self._repo.allows(actor, "admin")
        if protection and actor.bot and not is_admin:
            raise ApiError(403, "Resource not accessible by integration")
        if protection and not tokens.granted(self._call, "administration"):
            raise tokens.forbidden()
        return protection if is_admin else None

    def ref_update_rule(self) -> Json | None:
        """For everyone but administrators."""
        return None if self._repo.allows(self._call.actor, "admin") else self._protection()

    def rules(self, order_by: Json | None = None) -> list[Rule]:
        order, found = order_by or {}, rulesets.active_rules(self._repo, self.name)
        by_type = order.get("field") == "TYPE"
        return sorted(
            found, key=lambda rule: rule.type if by_type else rule.id, reverse=order.get("direction") == "DESC"
        )

    def compare(self, head_ref: str) -> Json:
        repo, branch = self._call.hub.head_branch(self._repo, head_ref)
        head = checks.commit_sha(repo, branch)
        ahead, behind = (len(self._repo.git.log(span)) for span in (f"{self._sha}..{head}", f"{head}..{self._sha}"))
        status = "DIVERGED" if ahead and behind else "AHEAD" if ahead else "BEHIND" if behind else "IDENTICAL"
        return {"aheadBy": ahead, "behindBy": behind, "status": status}


class ParametersNode:
    def __init__(self, parameters: Parameters) -> None:
        vars(self).update(vars(parameters))
        self.typename = type(parameters).__name__
        if isinstance(parameters, PullRequestParameters):
            self.allowed_merge_methods = [method.upper() for method in parameters.allowed_merge_methods]


class RuleNode(Node[Rule]):
    typename = "RepositoryRule"

    def __init__(self, call: Call, rule: Rule) -> None:
        super().__init__(call, rule)
        self.type, self.repository_ruleset = rule.type.upper(), rule.ruleset
        self.parameters = rule.parameters and ParametersNode(rule.parameters)


class RulesetNode(Node[Ruleset]):
    typename, target = "RepositoryRuleset", "BRANCH"

    def __init__(self, call: Call, ruleset: Ruleset) -> None:
        super().__init__(call, ruleset)
        self.name, self.enforcement, self.source = ruleset.name, ruleset.enforcement.upper(), ruleset.repo
