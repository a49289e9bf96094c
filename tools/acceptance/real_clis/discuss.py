"""A discussion in which all three CLIs debate, on github-server."""

from ..check import check_each, equal, has
from ..github.hub import REPO, Hub
from ..world import Json, World
from .models import SEATS, Models, rule

DEBATE_PROMPT = "You are one of several agents who advise"
SEARCHES = {"claude": "WebSearch", "gemini": "google_web_search"}
QUERY = "how are fields quoted"
FINDING = "Fields with commas are quoted."


def vote(is_researched: bool) -> Json:
    facts = [{"fact": FINDING, "source": "RFC 4180"}] if is_researched else []
    research = {"status": "sourced" if is_researched else "not-needed", "sourced_facts": facts}
    reasons = {"rationale": "Small.", "rebuttal": None, "framing_note": None, "research": research}
    return {"json": {"kind": "discuss_review", "outcome": "implement", "split_proposals": [], **reasons}}


@check_each(["none", "required"])
def debaters_can_search_only_if_research_is_wanted(world: World, research: str) -> None:
    hub = Hub(world)
    hub.post(f"/repos/{REPO}/issues", title="Add CSV export", body="Download the list as CSV.", user="alice")
    is_wanted = research != "none"
    rules = [rule("codex", DEBATE_PROMPT, vote(is_wanted))]
    for cli, tool in SEARCHES.items():
        rules.append(rule(cli, DEBATE_PROMPT, {"tool": tool, "input": {"query": QUERY}}, vote(is_wanted)))
        # A search is a request of its own to the vendor.
        rules.append(rule(cli, QUERY, {"text": FINDING}))
    models = Models(world, rules)
    # This model's requests say whether its search is live.
    seats = ",".join((SEATS | {"codex": "codex:gpt-5.5"}).values())

    result = world.agent_loop("discuss", "1", "--repo", REPO, "--reviewers", seats, "--discuss-research", research)

    has(result, outcome="implement", consensus_kind="unanimous", completed_reviewers=["Claude", "Codex", "Gemini"])
    equal({cli: FINDING in models.tool_output(cli) for cli in SEARCHES}, dict.fromkeys(SEARCHES, is_wanted))
    equal("web_search" in models.requests("codex")[0]["tools"], is_wanted)
    equal(models.were_sent('"external_web_access": true'), is_wanted)
    equal(hub.authors(), ["alice"] * 4)
