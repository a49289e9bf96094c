"""GraphQL: users, repositories, issues, pull requests and reviews, and the node for each model object."""

from __future__ import annotations

from typing import Any, TypeVar

from . import merge_rules, pulls, reviews, shapes, tokens
from .errors import ApiError, NotModelled
from .graph_base import Node
from .graph_checks import CheckRunNode, RunNode, StatusNode, SuiteNode, WorkflowNode
from .graph_commits import CommitNode
from .graph_connection import Timeline
from .graph_refs import RefNode, RuleNode, RulesetNode
from .model import (
    Comment,
    Entity,
    ForcePush,
    Issue,
    Label,
    Labelling,
    Post,
    Pull,
    Repo,
    Review,
    ReviewComment,
    Thread,
    User,
    iso,
)
from .model_ci import CheckRun, Run, Status, Suite, Workflow
from .rulesets import Rule, Ruleset
from .web import Call, Json

E = TypeVar("E", bound=Entity)
P = TypeVar("P", bound=Post)
I = TypeVar("I", bound=Issue)  # noqa: E741
CHANGE_TYPES = {"removed": "DELETED"}


def wrap(call: Call, value: Any) -> Any:
    """Turns model objects into nodes. A deleted account becomes null."""
    if isinstance(value, list):
        return [wrap(call, item) for item in value]
    if isinstance(value, User) and value.deleted:
        return None
    if isinstance(value, Entity) and not tokens.may_see(call, value):
        # Returned, not raised, so that it nulls one item of a list rather than the list.
        return tokens.forbidden()
    return NODE_TYPES[type(value)](call, value) if isinstance(value, Entity) else value


def ordered(items: list[E], order_by: Json | None) -> list[E]:
    order = order_by or {}
    by_update = order.get("field") == "UPDATED_AT"
    return sorted(
        items, key=lambda item: item.updated_at if by_update else item.id, reverse=order.get("direction") == "DESC"
    )


def state_of(issue: Issue) -> str:
    return "MERGED" if isinstance(issue, Pull) and issue.merged_by else issue.state.upper()


def selected(items: list[I], states: list[str] | None, labels: list[str] | None, order_by: Json | None) -> list[I]:
    return [
        item
        for item in ordered(items, order_by)
        if (not states or state_of(item) in states) and (not labels or any(it.name in labels for it in item.labels))
    ]


class UserNode(Node[User]):
    def __init__(self, call: Call, user: User) -> None:
        super().__init__(call, user)
        self.typename = "Bot" if user.bot else "User"
        self.login = user.login.removesuffix("[bot]")
        self.url = f"{call.web}/{'apps/' if user.bot else ''}{self.login}"


class LabelNode(Node[Label]):
    typename = "Label"

    def __init__(self, call: Call, label: Label) -> None:
        super().__init__(call, label)
        self.name, self.color, self.description = label.name, label.color, label.description


class LabellingNode(Node[Labelling]):
    typename = "LabeledEvent"

    def __init__(self, call: Call, event: Labelling) -> None:
        super().__init__(call, event)
        self.label, self.actor = event.label, event.actor


class ForcePushNode(Node[ForcePush]):
    typename = "HeadRefForcePushedEvent"

    def __init__(self, call: Call, event: ForcePush) -> None:
        super().__init__(call, event)
        self.pull_request, self.actor = event.pull, event.pull.author
        self.before_commit = CommitNode(call, event.repo, event.before)
        self.after_commit = CommitNode(call, event.repo, event.after)


class RepoNode(Node[Repo]):
    typename = "Repository"
    has_issues_enabled = True

    def __init__(self, call: Call, repo: Repo) -> None:
        super().__init__(call, repo)
        self.name, self.name_with_owner, self.owner = repo.name, repo.full_name, repo.owner
        self.url = f"{call.web}/{repo.full_name}"
        self.is_private, self.visibility = repo.private, "PRIVATE" if repo.private else "PUBLIC"
        self.parent, self.is_fork = repo.parent, repo.parent is not None
        self.merge_commit_allowed = "merge" in repo.merge_methods
        self.squash_merge_allowed = "squash" in repo.merge_methods
        self.rebase_merge_allowed = "rebase" in repo.merge_methods
        self.viewer_permission = None if call.actor.bot else repo.role(call.actor).upper()

    def ssh_url(self) -> Any:
        return shapes.repository(self._call, self._item)["ssh_url"]

    def default_branch_ref(self) -> RefNode | None:
        return self.ref(self._item.default_branch)

    def ref(self, qualified_name: str) -> RefNode | None:
        return RefNode.of(self._call, self._item, qualified_name.removeprefix("refs/heads/"))

    def object(self, oid: str | None = None, expression: str | None = None) -> CommitNode | None:
        sha = self._item.git.resolve(oid or expression or "")
        return CommitNode(self._call, self._item, sha) if sha else None

    def _numbered(self, number: int, kinds: tuple[type[Issue], ...], noun: str) -> Issue:
        issue = self._item.issues.get(number)
        if issue is None or type(issue) not in kinds:
            raise ApiError(404, f"Could not resolve to {noun} with the number of {number}.")
        return issue

    def issue(self, number: int) -> Issue:
        return self._numbered(number, (Issue,), "an Issue")

    def pull_request(self, number: int) -> Issue:
        return self._numbered(number, (Pull,), "a PullRequest")

    def issue_or_pull_request(self, number: int) -> Issue:
        return self._numbered(number, (Issue, Pull), "an issue or pull request")

    def issues(
        self,
        states: list[str] | None = None,
        labels: list[str] | None = None,
        order_by: Json | None = None,
        filter_by: Json | None = None,
    ) -> list[Issue]:
        filters = filter_by or {}
        found = [
            issue
            for issue in self._item.issues.values()
            if not isinstance(issue, Pull) and filters.get("createdBy") in (None, issue.author.login)
        ]
        return selected(found, states or filters.get("states"), labels or filters.get("labels"), order_by)

    def pull_requests(
        self,
        states: list[str] | None = None,
        labels: list[str] | None = None,
        order_by: Json | None = None,
        head_ref_name: str | None = None,
        base_ref_name: str | None = None,
    ) -> list[Pull]:
        found = [
            p for p in self._item.pulls if head_ref_name in (None, p.head_ref) and base_ref_name in (None, p.base_ref)
        ]
        return selected(found, states, labels, order_by)

    def labels(self, query: str | None = None, **_: Any) -> list[Label]:
        return [label for name, label in self._item.labels.items() if (query or "").lower() in name]

    def label(self, name: str) -> Label | None:
        return self._item.labels.get(name.lower())

    def forks(self, **_: Any) -> list[Repo]:
        return [repo for repo in self._call.hub.repos.values() if repo.parent is self._item]


class PostNode(Node[P]):
    def __init__(self, call: Call, post: P) -> None:
        super().__init__(call, post)
        self.repository, self.body, self.body_text = post.repo, post.body, post.body
        self.author, self.author_association = post.author, post.repo.association(post.author)
        self.editor, self.last_edited_at = post.editor, iso(post.edited_at)
        self.includes_created_edit, self.published_at = post.editor is not None, self.created_at
        self.viewer_did_author = post.author is call.actor
        self.viewer_can_update = self.viewer_did_author or post.repo.allows(call.actor, "write")
        self.viewer_can_delete = self.viewer_can_update


class CommentNode(PostNode[Comment]):
    typename = "IssueComment"

    def __init__(self, call: Call, comment: Comment) -> None:
        super().__init__(call, comment)
        self.is_minimized, self.minimized_reason = comment.minimized_reason is not None, comment.minimized_reason
        self.viewer_can_minimize = self.viewer_can_update

    def url(self) -> str:
        return f"{self._call.web}{self._item.issue.web_path}#issuecomment-{self._item.id}"


class ConversationNode(PostNode[I]):
    def __init__(self, call: Call, issue: I) -> None:
        super().__init__(call, issue)
        self.number, self.title, self.url = issue.number, issue.title, call.web + issue.web_path
        self.state, self.closed, self.closed_at = state_of(issue), issue.state == "closed", iso(issue.closed_at)
        self.locked, self.labels = issue.locked, issue.labels

    def comments(self, order_by: Json | None = None) -> list[Comment]:
        return ordered(self._item.comments, order_by)

    def timeline_items(self, item_types: list[str] | None = None) -> Timeline:
        issue = self._item
        events: dict[str, list[Entity]] = {
            "LABELED_EVENT": [*issue.labellings],
            "HEAD_REF_FORCE_PUSHED_EVENT": [*issue.force_pushes] if isinstance(issue, Pull) else [],
        }
        if not item_types or not events.keys() >= set(item_types):
            raise NotModelled(f"timelineItems other than {' and '.join(events)}")
        return Timeline(ordered([event for kind in set(item_types) for event in events[kind]], None))


class IssueNode(ConversationNode[Issue]):
    typename = "Issue"

    def __init__(self, call: Call, issue: Issue) -> None:
        super().__init__(call, issue)
        self.parent, self.sub_issues = issue.parent, issue.sub_issues

    def state_reason(self, **_: Any) -> str | None:
        return self._item.state_reason and self._item.state_reason.upper()

    def sub_issues_summary(self) -> Json:
        summary = shapes.issue(self._call, self._item)["sub_issues_summary"]
        return {
            "total": summary["total"],
            "completed": summary["completed"],
            "percentCompleted": summary["percent_completed"],
        }

    def closed_by_pull_requests_references(self, include_closed_prs: bool = False, **_: Any) -> list[Pull]:
        linked = (pull for pull in self._item.repo.pulls if self._item in pulls.closing_issues(pull))
        return [pull for pull in linked if include_closed_prs or state_of(pull) != "CLOSED"]


class PullNode(ConversationNode[Pull]):
    typename = "PullRequest"

    def __init__(self, call: Call, pull: Pull) -> None:
        super().__init__(call, pull)
        self.head_ref_name, self.head_ref_oid = pull.head_ref, pull.head_sha
        self.base_ref_name, self.base_ref_oid = pull.base_ref, pull.base_sha
        self.head_repository, self.head_repository_owner = pull.head_repo, pull.head_repo.owner
        self.base_repository, self.is_cross_repository = pull.repo, pull.head_repo is not pull.repo
        self.is_draft, self.maintainer_can_modify = pull.draft, pull.maintainer_can_modify
        self.merged, self.merged_by = pull.merged_by is not None, pull.merged_by
        self.merged_at = self.closed_at if self.merged else None
        self.merge_commit = pull.merge_sha and CommitNode(call, pull.repo, pull.merge_sha)
        self.review_threads = pull.threads

    def head_ref(self) -> RefNode | None:
        return RefNode.of(self._call, self._item.head_repo, self._item.head_ref)

    def base_ref(self) -> RefNode | None:
        return RefNode.of(self._call, self._item.repo, self._item.base_ref)

    def mergeable(self) -> str:
        return {"unknown": "UNKNOWN", "dirty": "CONFLICTING"}.get(self._call.merge_state(self._item), "MERGEABLE")

    def merge_state_status(self) -> str:
        state = self._call.merge_state(self._item)
        return "BLOCKED" if state == "draft" else state.upper()

    def review_decision(self) -> str | None:
        return merge_rules.review_decision(self._item)

    def additions(self) -> int:
        return sum(change.additions for change in pulls.changes(self._item))

    def deletions(self) -> int:
        return sum(change.deletions for change in pulls.changes(self._item))

    def changed_files(self) -> int:
        return len(pulls.changes(self._item))

    def files(self) -> list[Json]:
        return [
            {
                "path": change.path,
                "additions": change.additions,
                "deletions": change.deletions,
                "changeType": CHANGE_TYPES.get(change.status, change.status.upper()),
            }
            for change in pulls.changes(self._item)
        ]

    def commits(self) -> list[Json]:
        return [{"commit": CommitNode(self._call, self._item.repo, commit.sha)} for commit in pulls.commits(self._item)]

    def status_check_rollup(self) -> Json | None:
        return CommitNode(self._call, self._item.repo, self._item.head_sha).status_check_rollup()

    def closing_issues_references(self, **_: Any) -> list[Issue]:
        return pulls.closing_issues(self._item)

    def reviews(self, states: list[str] | None = None, author: str | None = None) -> list[Review]:
        return [
            review
            for review in reviews.visible(self._item, self._call.actor)
            if (not states or review.state in states) and author in (None, review.author.login)
        ]

    def latest_reviews(self) -> list[Review]:
        pull = self._item
        return list(
            {r.author: r for r in pull.reviews if r.author is not pull.author and r.state != "PENDING"}.values()
        )

    def latest_opinionated_reviews(self, writers_only: bool = False) -> list[Review]:
        return merge_rules.standing_reviews(self._item, writers_only)


class ReviewNode(PostNode[Review]):
    typename = "PullRequestReview"

    def __init__(self, call: Call, review: Review) -> None:
        super().__init__(call, review)
        self.pull_request, self.state = review.pull, review.state
        self.submitted_at = self.published_at = None if review.state == "PENDING" else self.created_at
        self.commit = CommitNode(call, review.repo, review.commit)
        self.url = f"{call.web}{review.pull.web_path}#pullrequestreview-{review.id}"
        self.author_can_push_to_repository = review.repo.allows(review.author, "write")

    def comments(self) -> list[ReviewComment]:
        return [comment for comment in reviews.all_comments(self._item.pull) if comment.review is self._item]


class ThreadNode(Node[Thread]):
    typename, subject_type, viewer_can_reply = "PullRequestReviewThread", "LINE", True

    def __init__(self, call: Call, thread: Thread) -> None:
        super().__init__(call, thread)
        self.repository, self.pull_request = thread.repo, thread.pull
        self.path, self.diff_side = thread.path, thread.side
        self.line, self.original_line = reviews.current_line(thread), thread.line
        self.is_outdated, self.is_resolved = self.line is None, thread.resolved_by is not None
        self.is_collapsed = self.is_resolved
        self.resolved_by = thread.resolved_by and ViewerNode(call, thread.resolved_by)
        allowed = call.actor is thread.pull.author or thread.repo.allows(call.actor, "write")
        self.viewer_can_resolve, self.viewer_can_unresolve = (
            allowed and not self.is_resolved,
            allowed and self.is_resolved,
        )

    def comments(self, skip: int | None = None) -> list[ReviewComment]:
        return self._item.comments[skip:]


class ViewerNode(UserNode):
    """An account where the schema demands a User; there a bot keeps its `[bot]` suffix."""

    def __init__(self, call: Call, user: User) -> None:
        super().__init__(call, user)
        self.typename, self.login = "User", user.login


class ReviewCommentNode(PostNode[ReviewComment]):
    typename, state, subject_type = "PullRequestReviewComment", "SUBMITTED", "LINE"

    def __init__(self, call: Call, comment: ReviewComment) -> None:
        super().__init__(call, comment)
        thread = comment.thread
        self.pull_request, self.pull_request_review = thread.pull, comment.review
        self.path, self.diff_hunk = thread.path, thread.hunk
        self.line, self.original_line = reviews.current_line(thread), thread.line
        self.outdated = self.line is None
        self.commit = CommitNode(call, comment.repo, thread.commit if self.outdated else thread.pull.head_sha)
        self.original_commit = CommitNode(call, comment.repo, thread.commit)
        self.reply_to = None if comment is thread.comments[0] else thread.comments[0]
        self.url = f"{call.web}{thread.pull.web_path}#discussion_r{comment.id}"


NODE_TYPES: dict[type[Entity], type[Node[Any]]] = {
    User: UserNode,
    Label: LabelNode,
    Labelling: LabellingNode,
    Repo: RepoNode,
    Issue: IssueNode,
    Pull: PullNode,
    Comment: CommentNode,
    Review: ReviewNode,
    Thread: ThreadNode,
    ReviewComment: ReviewCommentNode,
    CheckRun: CheckRunNode,
    Status: StatusNode,
    Run: RunNode,
    Suite: SuiteNode,
    Workflow: WorkflowNode,
    ForcePush: ForcePushNode,
    Rule: RuleNode,
    Ruleset: RulesetNode,
}
