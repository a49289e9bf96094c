"""The planted bug, and what the agents say about it. Both suites tell this one story."""

from .world import Json

FILE = "calc.py"
BASE = "def double(a):\n    return a * 2\n"
BUGGY = BASE + "\n\ndef add(a, b):\n    return a - b\n"
FIXED = BUGGY.replace("a - b", "a + b")
BUG_LINE = 6
TITLE = "add subtracts its arguments"
DETAIL = "add(2, 3) returns -1, where its callers expect 5. Use + in place of -."


def review(state: str, summary: str, findings: list[Json], resolved: list[str]) -> Json:
    rulings = [{"item_id": item, "disposition": "resolved", "note": "It adds now."} for item in resolved]
    return {
        "schema_version": 2,
        "kind": "pr_review",
        "state": state,
        "summary": summary,
        "findings": findings,
        "prior_item_dispositions": rulings,
        "unreviewed_files": [],
    }


def objection(detail: str = DETAIL) -> Json:
    place = {"file": FILE, "line": BUG_LINE, "quote": "return a - b"}
    finding = {"severity": "high", "title": TITLE, "detail": detail, **place, "repro": None}
    return review("blocking", "The new function gives wrong sums.", [finding], [])


def approval(resolved: list[str]) -> Json:
    return review("approved", "The sums are right.", [], resolved)


def followup(addressed: list[str]) -> Json:
    return {
        "kind": "coder_followup",
        "summary": "Make add return the sum",
        "addressed_items": addressed,
        "remaining_items": [],
        "disputed_items": [],
    }
