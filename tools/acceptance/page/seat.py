"""A custom seat that objects to the planted bug, in words that would do harm if they were taken for HTML."""

import json
import os
from pathlib import Path

from .. import story

SCRIPT = "<script>window.wasRun = true</script>"
IMAGE = '<img src="/none" onerror="window.wasRun = true">'
# One word that is wider than a phone.
LONG_NAME = "a_very_long_name_" * 12


def main() -> None:
    request = json.loads(Path(os.environ["AGENT_LOOP_REQUEST"]).read_text())
    reply = story.objection(f"{story.DETAIL} {SCRIPT} {LONG_NAME}")
    reply.update(kind=request["kind"], summary=IMAGE)
    reply["findings"][0]["title"] += f" {IMAGE}"
    print(json.dumps(reply))


if __name__ == "__main__":
    main()
