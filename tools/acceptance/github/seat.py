"""A custom seat that reviews or fixes the planted bug, and notes each call in the file that it is given."""

import json
import os
import sys
from pathlib import Path

from .. import story


def main(calls: str) -> None:
    request = json.loads(Path(os.environ["AGENT_LOOP_REQUEST"]).read_text())
    source, items = Path(os.environ["AGENT_LOOP_WORKDIR"], story.FILE), request["open_items"]
    with open(calls, "a") as log:
        print(json.dumps({"role": request["role"], "source": source.read_text()}), file=log)
    if request["role"] == "coder":
        source.write_text(story.FIXED)
        reply = story.followup(items)
    elif source.read_text().startswith(story.FIXED):
        reply = story.approval(items)
    else:
        reply = story.objection()
    print(json.dumps(reply | {"kind": request["kind"]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
