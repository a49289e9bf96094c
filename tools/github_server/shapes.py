"""The JSON shapes of REST replies."""

from urllib.parse import quote

from . import pulls, reviews
from .git import Commit, FileChange
from .model import (
    Comment,
    Entity,
    Issue,
    Label,
    Post,
    Pull,
    Repo,
    Review,
    ReviewComment,
    User,
    iso,
)  # fmt: skip
from .web import Call, Json

GHOST_ID = 10137
PATCH_BYTE_LIMIT = 500_000
USER_LINKS = "events followers following gists organizations received_events repos starred subscriptions".split()
REPO_LINKS = """archive assignees blobs branches collaborators comments commits compare contents contributors
deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags teams
trees""".split()
REPO_COUNTS = "forks forks_count network_count size stargazers_count subscribers_count watchers watchers_count".split()


def repo_url(call: Call, repo: Repo) -> str:
    return f"{call.api}/repos/{repo.full_name}"


def identity(entity: Entity) -> Json:
    return {"id": entity.id, "node_id": entity.node_id}


def record(entity: Entity) -> Json:
    return identity(entity) | {"created_at": iso(entity.created_at), "updated_at": iso(entity.updated_at)}


def links(**targets: str) -> Json:
    return {name: {"href": href} for name, href in targets.items()}


def user(call: Call, who: User | None) -> Json | None:
    if who is None or (who.deleted and call.hub.settings.ghost_as_null):
        return None
    login = "ghost" if who.deleted else who.login
    url = f"{call.api}/users/{quote(login)}"
    return {
        "login": login,
        "id": GHOST_ID if who.deleted else who.id,
        "node_id": who.node_id,
        "type": "Bot" if who.bot and not who.deleted else "User",
        "site_admin": False,
        "url": url,
        "html_url": f"{call.web}/{quote(login)}",
        "avatar_url": f"{call.web}/avatars/{quote(login)}",
        "gravatar_id": "",
        **{f"{name}_url": f"{url}/{name}" for name in USER_LINKS},
    }


def profile(call: Call, who: User) -> Json:
    return {
        **(user(call, who) or {}),
        **record(who),
        **dict.fromkeys(("name", "company", "location", "email", "hireable", "bio")),
        **dict.fromkeys(("public_repos", "public_gists", "followers", "following"), 0),
        "blog": "",
    }


def permissions(repo: Repo, who: User) -> Json:
    roles = {"admin": "admin", "maintain": "maintain", "push": "write", "triage": "triage", "pull": "read"}
    return {name: repo.allows(who, role) for name, role in roles.items()}


def repository(call: Call, repo: Repo) -> Json:
    url, page = repo_url(call, repo), f"{call.web}/{repo.full_name}"
    host = call.web.partition("://")[2]
    open_issues = sum(issue.state == "open" for issue in repo.issues.values())
    return {
        **record(repo),
        "name": repo.name,
        "full_name": repo.full_name,
        "owner": user(call, repo.owner),
        "private": repo.private,
        "visibility": "private" if repo.private else "public",
        "fork": repo.parent is not None,
        "default_branch": repo.default_branch,
        "url": url,
        "html_url": page,
        "svn_url": page,
        "clone_url": f"{page}.git",
        "git_url": f"git://{host}/{repo.full_name}.git",
        "ssh_url": f"git@{host.partition(':')[0]}:{repo.full_name}.git",
        "pushed_at": iso(repo.updated_at),
        "open_issues": open_issues,
        "open_issues_count": open_issues,
        **{f"{name}_url": f"{url}/{name.replace('_', '/')}" for name in REPO_LINKS},
        **dict.fromkeys(REPO_COUNTS, 0),
        **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
        "has_issues": True,
        "allow_merge_commit": "merge" in repo.merge_methods,
        "allow_squash_merge": "squash" in repo.merge_methods,
        "allow_rebase_merge": "rebase" in repo.merge_methods,
        **dict.fromkeys(("has_projects", "has_wiki", "has_pages", "has_downloads", "has_discussions"), False),
        **dict.fromkeys(("archived", "disabled"), False),
    }


def label(call: Call, item: Label) -> Json:
    return identity(item) | {
        "url": f"{repo_url(call, item.repo)}/labels/{quote(item.name)}",
        "name": item.name,
        "color": item.color,
        "description": item.description,
        "default": False,
        "archived_at": None,
        "archived_by": None,
    }


def post(call: Call, item: Post) -> Json:
    return record(item) | {
        "user": user(call, item.author),
        "author_association": item.repo.association(item.author),
        "body": item.body,
    }


def _issue_or_pull(call: Call, item: Issue) -> Json:
    return post(call, item) | {
        "number": item.number,
        "title": item.title,
        "body": item.body or None,
        "state": item.state,
        "locked": item.locked,
        "active_lock_reason": None,
        "labels": [label(call, each) for each in item.labels],
        "assignee": None,
        "assignees": [],
        "milestone": None,
        "closed_at": iso(item.closed_at),
        "html_url": call.web + item.web_path,
        "comments_url": f"{repo_url(call, item.repo)}/issues/{item.number}/comments",
    }


def _pull_links(call: Call, item: Pull) -> Json:
    page = call.web + item.web_path
    return {
        "url": f"{repo_url(call, item.repo)}/pulls/{item.number}",
        "html_url": page,
        "diff_url": f"{page}.diff",
        "patch_url": f"{page}.patch",
        "merged_at": iso(item.closed_at) if item.merged_by else None,
    }


def issue(call: Call, item: Issue) -> Json:
    url = f"{repo_url(call, item.repo)}/issues/{item.number}"
    shape = _issue_or_pull(call, item) | {
        "url": url,
        "repository_url": repo_url(call, item.repo),
        "labels_url": url + "/labels{/name}",
        "events_url": f"{url}/events",
        "comments": len(item.comments),
        "state_reason": item.state_reason,
    }
    if isinstance(item, Pull):
        return shape | {"draft": item.draft, "pull_request": _pull_links(call, item)}
    total, done = len(item.sub_issues), sum(child.state == "closed" for child in item.sub_issues)
    summary = {"total": total, "completed": done, "percent_completed": 100 * done // max(total, 1)}
    return shape | {"sub_issues_summary": summary}


def comment(call: Call, item: Comment) -> Json:
    return post(call, item) | {
        "url": f"{repo_url(call, item.repo)}/issues/comments/{item.id}",
        "html_url": f"{call.web}{item.issue.web_path}#issuecomment-{item.id}",
        "issue_url": f"{repo_url(call, item.repo)}/issues/{item.issue.number}",
    }


def _branch(call: Call, repo: Repo, ref: str, sha: str) -> Json:
    owner = user(call, repo.owner)
    return {"label": f"{repo.owner.login}:{ref}", "ref": ref, "sha": sha, "user": owner, "repo": repository(call, repo)}


def listed_pull(call: Call, item: Pull) -> Json:
    base = repo_url(call, item.repo)
    shape = _issue_or_pull(call, item) | _pull_links(call, item)
    related = {
        "issue": f"{base}/issues/{item.number}",
        "comments": shape["comments_url"],
        "commits": f"{shape['url']}/commits",
        "review_comments": f"{shape['url']}/comments",
        "review_comment": base + "/pulls/comments{/number}",
        "statuses": f"{base}/statuses/{item.head_sha}",
    }
    return shape | {
        **{f"{name}_url": href for name, href in related.items()},
        "_links": links(self=shape["url"], html=shape["html_url"], **related),
        "head": _branch(call, item.head_repo, item.head_ref, item.head_sha),
        "base": _branch(call, item.repo, item.base_ref, item.base_sha),
        "draft": item.draft,
        "merge_commit_sha": item.merge_sha,
        "auto_merge": None,
        "requested_reviewers": [],
        "requested_teams": [],
    }


def pull(call: Call, item: Pull, merge_state: str) -> Json:
    changes = pulls.changes(item)
    return listed_pull(call, item) | {
        "mergeable": None if merge_state == "unknown" else merge_state != "dirty",
        "mergeable_state": merge_state,
        "merged": item.merged_by is not None,
        "merged_by": user(call, item.merged_by),
        "maintainer_can_modify": item.maintainer_can_modify,
        "comments": len(item.comments),
        "review_comments": len(reviews.all_comments(item)),
        "commits": len(pulls.commits(item)),
        "additions": sum(change.additions for change in changes),
        "deletions": sum(change.deletions for change in changes),
        "changed_files": len(changes),
    }


def changed_file(call: Call, change: FileChange) -> Json:
    head, path = call.pull.head_sha, quote(change.path)
    shape = {
        "sha": change.blob,
        "filename": change.path,
        "status": change.status,
        "additions": change.additions,
        "deletions": change.deletions,
        "changes": change.additions + change.deletions,
        "blob_url": f"{call.web}/{call.repo.full_name}/blob/{head}/{path}",
        "raw_url": f"{call.web}/{call.repo.full_name}/raw/{head}/{path}",
        "contents_url": f"{repo_url(call, call.repo)}/contents/{path}?ref={head}",
    }
    if 0 < len(change.patch) <= PATCH_BYTE_LIMIT:
        shape["patch"] = change.patch
    if change.previous_path:
        shape["previous_filename"] = change.previous_path
    return shape


def commit(call: Call, item: Commit) -> Json:
    base = repo_url(call, call.repo)
    url, person = f"{base}/commits/{item.sha}", {"name": item.author, "email": item.email, "date": iso(item.time)}
    account = user(call, call.hub.users.get(item.author.lower()))
    return {
        "sha": item.sha,
        "node_id": f"C_{item.sha}",
        "url": url,
        "html_url": f"{call.web}/{call.repo.full_name}/commit/{item.sha}",
        "comments_url": f"{url}/comments",
        "author": account,
        "committer": account,
        "parents": [{"sha": sha, "url": f"{base}/commits/{sha}"} for sha in item.parents],
        "commit": {
            "url": f"{base}/git/commits/{item.sha}",
            "message": item.message,
            "author": person,
            "committer": person,
            "comment_count": 0,
            "tree": {"sha": item.tree, "url": f"{base}/git/trees/{item.tree}"},
        },
    }


def review(call: Call, item: Review) -> Json:
    page = f"{call.web}{item.pull.web_path}#pullrequestreview-{item.id}"
    pull_url = f"{repo_url(call, item.repo)}/pulls/{item.pull.number}"
    shape = post(call, item)
    del shape["updated_at"]
    submitted = shape.pop("created_at")
    return shape | {
        "state": item.state,
        "commit_id": item.commit,
        **({} if item.state == "PENDING" else {"submitted_at": submitted}),
        "html_url": page,
        "pull_request_url": pull_url,
        "_links": links(html=page, pull_request=pull_url),
    }


def review_comment(call: Call, item: ReviewComment) -> Json:
    thread, base = item.thread, repo_url(call, item.repo)
    url, pull_url = f"{base}/pulls/comments/{item.id}", f"{base}/pulls/{thread.pull.number}"
    page, line = f"{call.web}{thread.pull.web_path}#discussion_r{item.id}", reviews.current_line(thread)
    position, first = thread.hunk.count("\n"), thread.comments[0]
    return post(call, item) | {
        **({} if item is first else {"in_reply_to_id": first.id}),
        "url": url,
        "html_url": page,
        "pull_request_url": pull_url,
        "_links": links(self=url, html=page, pull_request=pull_url),
        "pull_request_review_id": item.review.id,
        "path": thread.path,
        "diff_hunk": thread.hunk,
        "side": thread.side,
        "line": line,
        "original_line": thread.line,
        "position": position if line else None,
        "original_position": position,
        "commit_id": thread.pull.head_sha if line else thread.commit,
        "original_commit_id": thread.commit,
        "subject_type": "line",
    }
