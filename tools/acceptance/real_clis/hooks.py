"""The CLIs run the installed hooks, and obey a refusal."""

import json

from .. import story
from ..check import check_each
from ..github.hub import BRANCH, REPO, with_pull
from ..github.threads import open_thread, threads
from ..world import World
from .models import Models, rule

COMMANDS = {
    "codex": "codex exec --dangerously-bypass-hook-trust -",
    "claude": "claude -p --allowedTools Bash",
    "gemini": "gemini -m gemini-3.1-pro-preview --skip-trust --approval-mode yolo",
}


@check_each(COMMANDS)
def a_push_with_no_summary_is_refused(world: World, cli: str) -> None:
    hub = with_pull(world)
    open_thread(hub, story.TITLE)
    world.git("clone", "-qb", BRANCH, hub.path, ".")
    world.git("remote", "add", "upstream", f"https://github.com/{REPO}.git")
    models = Models(world, [rule(cli, "Hello", {"shell": "git push origin HEAD:pushed"}, {"text": "Done."})])
    world.agent_loop("skill", "install", "--agent", cli, "--user", "--hooks")
    threads(hub, "--coder", "host", exits=5)

    world.output(*COMMANDS[cli].split(), stdin="Hello.")

    assert models.were_sent("this commit has no cycle summary")
    assert not hub.git("branch", "--list", "pushed")
    (note,) = world.root.glob("state-*/hooks/*.json")
    assert json.loads(note.read_text())["data"]["untold"] is None, "the turn's end showed no summary"
