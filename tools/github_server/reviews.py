"""Rules for reviews and review threads."""

from dataclasses import dataclass

from . import issues, pulls
from .errors import ApiError, NotModelled, invalid
from .git import HUNK_HEADER
from .model import Pull, Review, ReviewComment, Thread, User

STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


@dataclass
class Draft:
    """The first comment of a thread that is about to be opened."""

    path: str
    line: int
    body: str
    side: str = "RIGHT"


def submit(
    pull: Pull, actor: User, event: str | None, body: str, drafts: list[Draft], commit: str | None = None
) -> Review:
    if event is None:
        raise NotModelled("starting a pending review through the API")
    if event not in STATES:
        raise invalid("PullRequestReview", "event is not included in the list", "event")
    if actor is pull.author and event != "COMMENT":
        action = "approve" if event == "APPROVE" else "request changes on"
        raise ApiError(422, "Unprocessable Entity", [f"Review Can not {action} your own pull request"])
    issues.check_body("PullRequestReview", body, may_be_blank=event == "APPROVE" or bool(drafts))
    sha = pull.repo.git.resolve(commit) if commit else pull.head_sha
    if sha is None:
        raise invalid("PullRequestReview", "commit_id is not part of the pull request", "commit_id")
    for draft in drafts:
        issues.check_body("PullRequestReviewComment", draft.body)
    hunks = [_hunk(pull, sha, draft) for draft in drafts]

    review = _add_review(pull, actor, body, STATES[event], sha)
    for draft, hunk in zip(drafts, hunks, strict=False):
        thread = Thread(pull.repo, pull, draft.path, draft.line, draft.side, sha, hunk)
        thread.comments.append(ReviewComment(pull.repo, actor, draft.body, thread, review))
        pull.threads.append(thread)
    return review


def start_pending(pull: Pull, actor: User, body: str) -> Review:
    if any(review.author is actor and review.state == "PENDING" for review in pull.reviews):
        raise ApiError(422, "Unprocessable Entity", ["User can only have one pending review per pull request"])
    pull.reviews.append(review := Review(pull.repo, actor, body, pull, "PENDING", pull.head_sha))
    return review


def dismiss(review: Review, actor: User) -> None:
    review.repo.require(actor, "write")
    if review.state not in ("APPROVED", "CHANGES_REQUESTED"):
        raise ApiError(422, "Validation Failed", [f"Can not dismiss a {review.state.lower()} pull request review"])
    review.state = "DISMISSED"
    review.touch()
    review.pull.touch()


def visible(pull: Pull, viewer: User) -> list[Review]:
    """A pending review shows only to its author."""
    return [review for review in pull.reviews if review.state != "PENDING" or review.author is viewer]


def open_thread(pull: Pull, actor: User, draft: Draft, commit: str | None = None) -> Thread:
    submit(pull, actor, "COMMENT", "", [draft], commit)
    return pull.threads[-1]


def reply(thread: Thread, actor: User, body: str) -> ReviewComment:
    """As on GitHub, each reply also adds a review with an empty body."""
    issues.check_body("PullRequestReviewComment", body)
    review = _add_review(thread.pull, actor, "", "COMMENTED", thread.pull.head_sha)
    thread.comments.append(comment := ReviewComment(thread.repo, actor, body, thread, review))
    return comment


def set_resolved(thread: Thread, actor: User, resolved: bool) -> None:
    thread.repo.require(actor, "write", unless_author_is=thread.pull.author)
    thread.resolved_by = (thread.resolved_by or actor) if resolved else None


def delete_comment(comment: ReviewComment, actor: User) -> None:
    thread = comment.thread
    comment.repo.require(actor, "write", unless_author_is=comment.author)
    thread.comments.remove(comment)
    comment.forget()
    if not thread.comments:
        thread.pull.threads.remove(thread)
        thread.forget()


def all_comments(pull: Pull) -> list[ReviewComment]:
    return sorted((comment for thread in pull.threads for comment in thread.comments), key=lambda c: c.id)


def current_line(thread: Thread) -> int | None:
    """Where the commented line is at the head now, or None once a later commit changed it."""
    pull = thread.pull
    if thread.side == "LEFT" or thread.commit == pull.head_sha:
        return thread.line
    line = thread.line
    for change in pull.repo.git.changes(thread.commit, pull.head_sha, 0):
        if change.previous_path == thread.path:
            return None
        if change.path != thread.path:
            continue
        for header in HUNK_HEADER.finditer(change.patch):
            start, removed, added = int(header[1]), int(header[2] or 1), int(header[4] or 1)
            if start <= thread.line < start + removed:
                return None
            if start < thread.line:
                line += added - removed
    return line


def _add_review(pull: Pull, actor: User, body: str, state: str, sha: str) -> Review:
    pull.reviews.append(review := Review(pull.repo, actor, body, pull, state, sha))
    pull.touch()
    return review


def _hunk(pull: Pull, sha: str, draft: Draft) -> str:
    """The diff hunk down to the commented line; a line outside the diff is refused."""
    changes = pull.repo.git.changes(pulls.fork_point(pull, sha), sha)
    patch = next((change.patch for change in changes if change.path == draft.path), "")
    group, other_side = (1, "+") if draft.side == "LEFT" else (3, "-")
    rows: list[str] = []
    line = 0
    for row in patch.split("\n") if patch else []:
        if header := HUNK_HEADER.match(row):
            rows, line = [row], int(header[group]) - 1
            continue
        rows.append(row)
        if not row.startswith((other_side, "\\")):
            line += 1
            if line == draft.line:
                return "\n".join(rows)
    raise invalid("PullRequestReviewComment", "could not be resolved", "pull_request_review_thread.line")
