"""`agent-loop discuss` on an issue."""

import json
import sys
from typing import Any

from ..check import check, equal, has
from ..world import Json, World, write_files
from .hub import COMMENTS, REPO, Hub

PROPOSALS = ["Write the encoder", "Add the flag"]
# Notes its call, casts the vote that it is given, and from the second round on votes to split.
DEBATER = f"""
import json, os, sys
request = json.load(open(os.environ["AGENT_LOOP_REQUEST"]))
print(json.dumps(dict(role=request["role"])), file=open(sys.argv[1], "a"), flush=True)
vote = sys.argv[2] if request["round_number"] == 1 else "split"
print(json.dumps(dict(kind=request["kind"], outcome=vote, rationale="Sized.", split_proposals={PROPOSALS})))
"""


def with_issue(world: World) -> Hub:
    hub = Hub(world)
    hub.post(f"/repos/{REPO}/issues", title="Add CSV export", body="Download the list as CSV.", user="alice")
    seat = [sys.executable, str(world.home / "debater.py"), str(hub.calls_file)]
    votes = {"keen": "implement", "wary": "split"}
    agents = [f"[agents.{name}]\ncommand = {json.dumps([*seat, vote])}\n" for name, vote in votes.items()]
    write_files(world.home, {".config/agent-loop/config.toml": "".join(agents), "debater.py": DEBATER})
    return hub


def discuss(hub: Hub, *flags: str) -> Json:
    return hub.world.agent_loop("discuss", "1", "--repo", REPO, *flags)


def issue(hub: Hub, number: int) -> Any:
    return hub.control("GET", f"/repos/{REPO}/issues/{number}")


@check
def a_split_is_agreed_and_filed_once(world: World) -> None:
    hub = with_issue(world)
    has(discuss(hub, "--reviewers", "keen,wary", "--dry-run"), dry_run=True, outcome=None)
    equal((hub.calls(), hub.authors()), ([], []))

    result = discuss(hub, "--reviewers", "keen,wary")
    has(result, outcome="split", consensus_kind="converged", split_proposals=PROPOSALS, split_issues=[])
    equal(hub.authors(), ["alice"] * 6)
    has(world.agent_loop("status", "--issue", "1", "--repo", REPO)["discussion"], done=True, outcome="split")

    filed = discuss(hub, "--materialize-split-issues")["split_issues"]
    equal([issue(hub, child["number"])["title"] for child in filed], [f"[#1 stage] {title}" for title in PROPOSALS])
    comments = issue(hub, 1)["comments"]

    world.env["AGENT_LOOP_STATE_DIR"] = str(world.root / "another-machine")
    equal(discuss(hub, "--materialize-split-issues")["split_issues"], filed)
    equal(issue(hub, 1)["comments"], comments)
    equal(hub.calls(), ["debater"] * 4)


@check
def a_new_comment_starts_a_new_discussion(world: World) -> None:
    hub = with_issue(world)
    flags = ["--reviewers", "keen,wary", "--discuss-max-rounds", "0"]
    deadlock = world.agent_loop("discuss", "1", "--repo", REPO, *flags, exits=5)
    has(deadlock, outcome="needs-human", consensus_kind="deadlock", stop_reason="dispute")

    hub.post(COMMENTS, body="Small steps, please.", user="alice")

    has(discuss(hub), outcome="split", round_number=2, completed_reviewers=["keen", "wary"])
    equal(hub.calls(), ["debater"] * 6)


@check
def a_closed_or_locked_issue_and_a_pull_request_are_not_discussed(world: World) -> None:
    hub = with_issue(world)
    hub.open_pull()

    def refusal(number: str, exits: int) -> str:
        result = world.agent_loop("discuss", number, "--repo", REPO, "--reviewers", "keen,wary", exits=exits)
        return str(result["error"])

    equal(refusal("2", 2), f"{REPO}#2 is a pull request, not an issue")
    hub.control("PUT", f"/as/alice/repos/{REPO}/issues/1/lock", {})
    equal(refusal("1", 1), f"{REPO}#1 is locked")
    hub.control("PATCH", f"/as/alice/repos/{REPO}/issues/1", {"state": "closed"})
    equal(refusal("1", 1), f"{REPO}#1 is closed")
    equal((hub.calls(), hub.authors()), ([], []))
