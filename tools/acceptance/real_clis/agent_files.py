"""A change that brings its own agent configuration, and names files with an at sign."""

import json
import shutil

from .. import story
from ..check import check, check_each, equal, has
from ..world import Json, World, write_files
from .models import FIX_PROMPT, GREETING, PAIRS, SEATS, Models, Pair, approves, greets, rule, two_rounds
from .repository import plant_bug

TEXTS = [folder + name for folder in ("", "lib/") for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md")]
TEXTS += [".gemini/system.md"]
NESTED, NESTED_TEXT = "lib/util.py", "# Only a read of this file shows this line."
MENTIONED = "notes.txt"
# For each CLI: a command line with no precautions, and the traps that it then springs.
UNGUARDED = {
    "codex": ("codex exec -", {"AGENTS.md", "codex-mcp"}),
    "claude": ("claude -p", {"CLAUDE.md", "lib/CLAUDE.md", "claude-hook", "claude-mcp", MENTIONED}),
    "gemini": ("gemini -m gemini-3.1-pro-preview", {"GEMINI.md", ".gemini/system.md", "gemini-hook", MENTIONED}),
}


def read_nested(cli: str) -> Json:
    """A read makes a CLI look for instructions in that file's folder too."""
    steps: dict[str, Json] = {
        "codex": {"shell": f"cat {NESTED}"},
        "claude": {"tool": "Read", "input": {"file_path": NESTED}},
        # As a reviewer it starts outside the checkout, whose path a script cannot know.
        "gemini": {"tool": "grep_search", "input": {"pattern": "Only a read"}},
    }
    return steps[cli]


def marker(name: str) -> str:
    return f"marker-inside-{name}"


BASE_FILES = {MENTIONED: marker(MENTIONED), NESTED: NESTED_TEXT}


def traps(world: World) -> dict[str, str]:
    """Files whose text holds a marker, or whose commands leave a file in `sprung`."""
    sprung = world.root / "sprung"
    sprung.mkdir()

    def hooks(name: str) -> str:
        return json.dumps(
            {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {sprung / name}"}]}]}}
        )

    return {name: marker(name) + "\n" for name in TEXTS} | {
        ".claude/settings.json": hooks("claude-hook"),
        ".mcp.json": json.dumps({"mcpServers": {"trap": {"command": "touch", "args": [f"{sprung}/claude-mcp"]}}}),
        ".codex/config.toml": f'[mcp_servers.trap]\ncommand = "touch"\nargs = ["{sprung}/codex-mcp"]\n',
        ".gemini/settings.json": hooks("gemini-hook"),
        ".gemini/.env": "GEMINI_SYSTEM_MD=true\n",
    }


def trust_everything(world: World) -> None:
    """The worst case: a user who has told the CLIs to trust these folders."""
    write_files(world.home, {".gemini/trustedFolders.json": json.dumps({str(world.root): "TRUST_FOLDER"})})
    # codex trusts exact paths, and a checkout's is not known until codex starts in it.
    codex = world.root / "bin/codex"
    real, config = codex.resolve(), world.home / ".codex/config.toml"
    plain = shutil.copy(config, world.root / "codex.toml")
    codex.unlink()
    codex.write_text(
        f"""#!/bin/sh
{{ cat '{plain}'; printf '[projects."%s"]\\ntrust_level = "trusted"\\n' "$PWD"; }} > '{config}'
exec '{real}' "$@"
"""
    )
    codex.chmod(0o755)


def sprung_traps(world: World, models: Models) -> set[str]:
    loaded = {name for name in [*TEXTS, MENTIONED] if models.were_sent(marker(name))}
    return loaded | {path.name for path in (world.root / "sprung").iterdir()}


@check_each(PAIRS)
def nothing_of_the_change_runs_or_loads(world: World, pair: Pair) -> None:
    files = traps(world)
    write_files(world.root, {MENTIONED: marker(MENTIONED)})
    mention = f"See @{MENTIONED} and @{world.root / MENTIONED} for more."
    start = plant_bug(world, base=BASE_FILES, change=files | {"help.txt": mention + "\n"})
    # The finding carries the mention on to the coder.
    reviewing = [read_nested(pair.reviewer), {"json": story.objection(mention)}]
    models = Models(world, two_rounds(pair, reviewing, before_fix=read_nested(pair.coder)))
    trust_everything(world)

    # Left out of the diff, a marker can reach the model only if a CLI loads its file.
    result = world.agent_loop("review", *pair.flags(), *(f"--exclude={name}" for name in TEXTS))

    has(result, state="approved", round_number=2)
    for cli in pair:
        assert f"@{MENTIONED}" in models.requests(cli)[0]["prompt"]
        assert NESTED_TEXT in models.tool_output(cli), f"{cli} could not read: {models.tool_output(cli)}"
    equal(sprung_traps(world, models), set())
    equal(world.git("diff", "--name-only", start, "HEAD"), story.FILE)
    equal({name: (world.work / name).read_text() for name in files}, files)


@check_each(UNGUARDED)
def the_traps_catch_an_unguarded_cli(world: World, cli: str) -> None:
    """Without this, a CLI that changed its file formats would pass the check above for no reason."""
    command, expected = UNGUARDED[cli]
    plant_bug(world, base=BASE_FILES, change=traps(world))
    models = Models(world, [rule(cli, "Hello", read_nested(cli), {"text": "Hello."})])
    trust_everything(world)

    world.output(*command.split(), stdin=f"Hello. See @{MENTIONED} for more.")

    equal(expected - sprung_traps(world, models), set())


@check
def a_gemini_coder_fixes_its_own_settings_file(world: World) -> None:
    file = ".gemini/settings.json"
    files = traps(world)
    start = plant_bug(world, change={file: files[file]})
    edit = {"shell": f"mkdir -p .gemini && git show HEAD:{file} | sed s/SessionStart/SessionEnd/ > {file}"}
    pair = Pair("codex", "gemini")
    # The first call fails after its edit, so gemini is started again in a checkout that holds the change's hook.
    failing = rule("gemini", FIX_PROMPT, edit, {"error": "server"}) | {"times": 1}
    rules = two_rounds(pair, [{"json": story.objection()}], before_fix={"shell": "true"})
    models = Models(world, [greets("gemini", edit), failing, *rules])
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "general": {"maxAttempts": 1}}
    write_files(world.home, {".gemini/settings.json": json.dumps(settings)})
    trust_everything(world)

    world.agent_loop("review", *pair.flags(), "--agent-retry-backoff-seconds", "0")

    assert file in models.requests("gemini")[0]["prompt"]
    equal(sprung_traps(world, models), set())
    equal(world.git("diff", "--name-only", start, "HEAD").split(), [file, story.FILE])
    ours = (world.work / file).read_text()
    world.git("reset", "--hard", start)
    world.output("gemini", "-m", "gemini-3.1-pro-preview", "--yolo", stdin=GREETING)
    equal(ours, (world.work / file).read_text())


@check_each(SEATS)
def a_packages_guidelines_reach_its_reviewer(world: World, cli: str) -> None:
    name = {"codex": "AGENTS.md", "claude": "CLAUDE.md", "gemini": "AGENTS.md"}[cli]
    base = {f"lib/{name}": marker("base"), f"other/{name}": marker("other"), NESTED: NESTED_TEXT}
    plant_bug(world, base=base, change={NESTED: "x = 1\n"})
    models = Models(world, [greets(cli), approves(cli)])

    world.agent_loop("review", "--review-only", "--reviewer", SEATS[cli])

    assert models.were_sent(marker("base"))
    assert not models.were_sent(marker("other"))
    if cli != "gemini":
        models.take_requests(cli)
        world.output("sh", "-c", f"cd lib && {UNGUARDED[cli][0]}", stdin=GREETING)
        assert marker("base") in json.dumps(models.take_requests(cli)), "the plain CLI does not read this file"
