"""Scripted seats. They are shell scripts, which start in a millisecond, so that the time left over is the tool's."""

import json
import shutil

from acceptance import story
from acceptance.world import Json, World, write_files

REVIEWERS = ["first", "second", "third"]
CODER = "coder"

# The arguments are the folder of the replies, the seconds to take, and the file that the coder adds to.
SCRIPT = r"""
cat >"$1/prompts/$$"
read -r request <"$AGENT_LOOP_REQUEST"
round=${request#*\"round_number\":}
round=${round%%[!0-9]*}
if [ "$0" = coder ]; then echo "step_$round = $round" >>"$AGENT_LOOP_WORKDIR/$3"; fi
read -r reply <"$1/$0-$round.json"
sleep "$2"
printf '%s\n' "$reply"
"""


class Seats:
    def __init__(self, world: World) -> None:
        self.world, self.folder = world, world.root / "seats"

    def approve_after(self, seconds: float) -> None:
        """Three reviewers who find nothing."""
        replies = {(name, 1): story.approval([]) for name in REVIEWERS}
        self.install(REVIEWERS, seconds, replies)

    def need_fixes(self, fixes: int) -> None:
        """One reviewer and a coder, who both answer at once.

        A new finding comes in every other round, since one in each would end the run as not converging.
        """
        reviewer = REVIEWERS[0]
        replies: dict[tuple[str, int], Json] = {}
        for round in range(1, fixes + 1):
            item, earlier = f"item-{(round + 1) // 2}", [f"item-{round // 2}"] if round > 1 else []
            if round % 2:
                quote = f"step_{round - 1} = {round - 1}" if earlier else "return a - b"
                finding = {"severity": "high", "title": f"Step {round} is missing", "file": story.FILE, "quote": quote}
                replies[reviewer, round] = story.review("blocking", "A step is missing.", [finding], earlier)
            else:
                upheld = [{"item_id": item, "disposition": "upheld", "note": "Half of it is still missing."}]
                review = story.review("blocking", "Not yet.", [], [])
                replies[reviewer, round] = review | {"prior_item_dispositions": upheld}
            replies[CODER, round] = story.followup([item])
        replies[reviewer, fixes + 1] = story.approval([f"item-{(fixes + 1) // 2}"])
        self.install([reviewer], 0, replies)

    def install(self, reviewers: list[str], seconds: float, replies: dict[tuple[str, int], Json]) -> None:
        settings = f"coder = {json.dumps(CODER)}\nreviewers = {json.dumps(reviewers)}\n"
        for name in [CODER, *reviewers]:
            command = ["sh", "-c", SCRIPT, name, str(self.folder), str(seconds), story.FILE]
            settings += f'[agents.{name}]\ncommand = {json.dumps(command)}\nvendor = "{name}"\n'
        write_files(self.world.home, {".config/agent-loop/config.toml": settings})
        write_files(self.folder, {f"{name}-{round}.json": json.dumps(it) for (name, round), it in replies.items()})

    def forget_calls(self) -> None:
        shutil.rmtree(self.folder / "prompts", ignore_errors=True)
        (self.folder / "prompts").mkdir(parents=True)

    def prompt_sizes(self) -> list[int]:
        return [prompt.stat().st_size for prompt in (self.folder / "prompts").iterdir()]
