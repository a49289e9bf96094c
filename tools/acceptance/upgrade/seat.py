"""A custom seat for every role. It notes each call, and has the mishap that a check has planned for it."""

import json
import os
import signal
import sys
from pathlib import Path

from .. import story
from ..world import Json

UNFINISHED_FILE = "unfinished.txt"
PLAN_STEP = "Append add(a, b) to calc.py."
PROPOSALS = ["Write the encoder", "Add the flag"]
EVIDENCE = "It is meant to subtract."
HANGING = "Still thinking"
QUESTION = "Which numbers?"
NOTE = {"severity": "low", "title": "add has no docstring", "detail": "Say what it returns.", "file": story.FILE}


def reply_to(request: Json, name: str, source: Path) -> Json:
    items = request["open_items"]
    match request["kind"]:
        case "plan_state":
            return {"summary": "One function.", "plan_steps": [PLAN_STEP]}
        case "plan_revision":
            return story.followup(items) | {"plan_steps": [PLAN_STEP, "Say so in the README."]}
        case "plan_review":
            return story.review("approved", "Sound.", [], items)
        case "plan_decomposition":
            return {"phases": [{"title": "Write add", "scope": "All of it.", "automation": "agent-pr"}]}
        case "issue_implementation":
            source.write_text(story.BUGGY)
            return {"summary": "Write add"}
        case "coder_followup" if request["role"] == "triage":
            return story.followup(items)
        case "coder_followup":
            source.write_text(story.FIXED)
            return story.followup(items)
        case "pr_review" if source.read_text() == story.FIXED:
            return story.approval(items)
        case "pr_review" if items:
            rulings = [{"item_id": item, "disposition": "blocking", "note": "It still subtracts."} for item in items]
            return story.review("blocking", "Still wrong.", [], []) | {"prior_item_dispositions": rulings}
        case "pr_review":
            return story.objection()
    assert request["role"] == "debater", request
    vote = "implement" if (name, request["round_number"]) == ("fixer", 1) else "split"
    return {"outcome": vote, "rationale": "Sized.", "split_proposals": PROPOSALS}


def take_mishap(folder: Path, call: str) -> str:
    planned = folder / call
    if not planned.exists():
        return ""
    mishap = planned.read_text()
    planned.unlink()
    return mishap


def main(folder: Path, name: str) -> None:
    request = json.loads(Path(os.environ["AGENT_LOOP_REQUEST"]).read_text())
    checkout = Path(os.environ["AGENT_LOOP_WORKDIR"])
    call = f"{name} {request['kind']} {request['round_number']}"
    with (folder / "calls").open("a") as log:
        print(call, file=log)

    mishap = take_mishap(folder, call)
    if mishap in ("quota", "kill") and request["role"] == "coder":
        (checkout / UNFINISHED_FILE).write_text("half done\n")
    if mishap == "quota":
        sys.exit("You've hit your usage limit. Try again in 3 hours.")
    if mishap == "kill":
        os.kill(int((folder / "pid").read_text()), signal.SIGKILL)
        signal.pause()
    if mishap == "hang":
        print(HANGING, file=sys.stderr, flush=True)
        signal.pause()
    if mishap == "prose" or request["role"] == "repair":
        print("I had a look.")
        return
    if mishap == "dispute":
        items = request["open_items"]
        reply = story.followup([]) | {"disputed_items": items, "dispute_evidence": dict.fromkeys(items, EVIDENCE)}
    elif mishap == "question":
        reply = {"summary": "Unsure.", "question": QUESTION}
    elif mishap == "note":
        reply = story.approval(request["open_items"]) | {"findings": [NOTE]}
    else:
        reply = reply_to(request, name, checkout / story.FILE)
    print(json.dumps(reply | {"kind": request["kind"]}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
