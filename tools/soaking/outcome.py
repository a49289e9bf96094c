"""What a finished trial has left, and how that may differ from what an undisturbed one leaves."""

import base64
import json
import re
import subprocess
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from acceptance.world import Json, read_lines

from .command import Failure
from .seats import BROKEN_REVIEW_FILE, DELETED_BY_CODER
from .site import Site

META = re.compile(r"<!-- AGENT_LOOP_META: v1_(\S+) -->")
MARKER = re.compile(r"<!-- (AGENT_\w+)")


@dataclass(frozen=True)
class Outcome:
    # A line for each file of the branch's tree, with its hash.
    tree: frozenset[str]
    # Records, other comments, issues and pull requests, each described without its ids and times.
    posts: Counter[str]

    def require_same_as(self, wanted: "Outcome") -> None:
        if differing := {line.partition("\t")[2] for line in self.tree ^ wanted.tree}:
            raise Failure(f"the final tree differs in {', '.join(sorted(differing))}")
        if extra := self.posts - wanted.posts:
            raise Failure(f"more than an undisturbed run leaves: {', '.join(extra)}")
        if missing := wanted.posts - self.posts:
            raise Failure(f"missing: {', '.join(missing)}")


def git_on_branch(site: Site, *args: str) -> str:
    """Asks the repository that holds the branch."""
    try:
        return site.git(f"--git-dir={site.remote or '.git'}", *args)
    except subprocess.CalledProcessError as error:
        raise Failure(f"git {args[0]} fails: {' '.join(error.stderr.split())[:300]}") from None


def require_no_loss(site: Site) -> None:
    """Holds at any moment, however the run has ended."""
    options = ["--branches", "--no-renames", "--diff-merges=first-parent", "--diff-filter=D", "--name-only"]
    deleted = set(git_on_branch(site, "log", *options, "--format=").split())
    if lost := deleted - {DELETED_BY_CODER}:
        raise Failure(f"LOSS: a commit deletes {', '.join(sorted(lost))}")
    if (site.root / BROKEN_REVIEW_FILE).exists():
        raise Failure("the reviewer was given a checkout that lacks files")


def describe(record: Json) -> Iterator[str]:
    # A turn that a mishap spoils may be recorded as failed.
    if record["kind"] != "failed_turn":
        yield f"{record['kind']} record of round {record['round']}"


def local_posts(site: Site) -> Iterator[str]:
    for ledger in site.state.glob("runs/*/ledger.jsonl"):
        for record in read_lines(ledger):
            yield from describe(record)


def github_posts(site: Site) -> Iterator[str]:
    for listed in site.hub.control("GET", f"/as/alice/repos/{site.repo}/issues?state=open"):
        yield "pull request" if "pull_request" in listed else "issue"
        for comment in site.hub.control("GET", f"/repos/{site.repo}/issues/{listed['number']}")["comments"]:
            if meta := META.search(comment["body"]):
                yield from describe(json.loads(zlib.decompress(base64.urlsafe_b64decode(meta[1])))["ext"])
            else:
                yield f"comment marked {MARKER.findall(comment['body'])}"


def observe(site: Site, branch: str) -> Outcome:
    git_on_branch(site, "fsck", "--no-dangling")
    if (site.work / ".git").exists() and (changes := site.git("status", "--porcelain")):
        raise Failure(f"the user's tree is not clean: {' '.join(changes.split())}")
    tree = git_on_branch(site, "ls-tree", "-r", branch)
    posts = github_posts(site) if site.remote else local_posts(site)
    return Outcome(frozenset(tree.splitlines()), Counter(posts))
