"""The CLIs find the installed skill, and tell their model of it."""

from ..check import check_each
from ..world import World
from .models import Models, rule
from .repository import plant_bug

COMMANDS = {"codex": "codex exec -", "claude": "claude -p", "gemini": "gemini -m gemini-3.1-pro-preview --skip-trust"}
DESCRIPTION = "a reviewed plan or implementation of a GitHub issue"


@check_each([f"{cli}{scope}" for cli in COMMANDS for scope in ("", " --user")])
def the_installed_skill_is_listed(world: World, case: str) -> None:
    cli = case.split()[0]
    plant_bug(world)
    models = Models(world, [rule(cli, "Hello", {"text": "Hello."})])
    world.agent_loop("skill", "install", "--agent", *case.split())

    world.output(*COMMANDS[cli].split(), stdin="Hello.")

    # codex names the file, and leaves the description out.
    assert models.were_sent("agent-loop/SKILL.md" if cli == "codex" else DESCRIPTION)
