"""Stands in for claude's terminal interface. It only takes messages; the check does the implementer's work."""

import json
import os
import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

from ..world import Json

CLOSING_WORDS = "Please do as that says"


def append(transcript: Path, folder: Path, role: str, message: Json) -> None:
    about = {"sessionId": transcript.stem, "cwd": str(folder), "timestamp": datetime.now(UTC).isoformat()}
    with transcript.open("a") as file:
        print(json.dumps({"type": role, "message": {"role": role, **message}, **about}), file=file)


def main(calls: str) -> None:
    if "--version" in sys.argv:
        print("99.0.0")
        return
    session = sys.argv[sys.argv.index("--session-id") + 1]
    transcript = Path.home() / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", os.getcwd()) / f"{session}.jsonl"
    transcript.parent.mkdir(parents=True, exist_ok=True)
    append(transcript, Path.cwd(), "user", {"content": "Write add"})
    append(transcript, Path.cwd(), "assistant", {"content": [], "stop_reason": "end_turn"})
    print("Ready.", flush=True)
    text = ""
    for line in sys.stdin:
        text += line
        if CLOSING_WORDS in line:
            verdict = re.search(r"VERDICT: (\w+)", text)
            subject = verdict[1] if verdict else "kickoff"
            append(transcript, Path.cwd(), "user", {"content": text})
            with open(calls, "a") as log:
                print(f"implementer {subject}", file=log)
            subprocess.run(["tmux", "wait-for", "-S", subject], check=True)
            text = ""
