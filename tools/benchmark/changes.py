"""Makes what is reviewed. Each call makes a head that agent-loop has never seen."""

import itertools
from collections.abc import Mapping

from acceptance import story
from acceptance.github.hub import REPO, Hub
from acceptance.world import World, write_files

serial = itertools.count(1)


def three_lines() -> dict[str, str]:
    return {story.FILE: f"{story.BASE}# Change {next(serial)}.\ndef add(a, b):\n    return a - b\n"}


def modules(files: int, lines: int) -> dict[str, str]:
    """A hundred files to a folder."""
    edition = next(serial)
    return {
        f"package_{file // 100}/module_{file}.py": "".join(
            f"value_{file}_{line} = compute({edition}, {file}, {line})\n" for line in range(lines)
        )
        for file in range(files)
    }


def commit(world: World, files: Mapping[str, str]) -> None:
    write_files(world.work, files)
    world.git("add", "--all")
    world.git("commit", "--quiet", "--message", "Write code")


def start_repository(world: World, files: Mapping[str, str]) -> None:
    world.git("init", "--quiet", "--initial-branch", "main")
    # Packed now, as a clone would be, and not by a gc in the middle of a measurement.
    world.git("config", "gc.auto", "0")
    commit(world, {story.FILE: story.BASE, **files})
    world.git("repack", "-adq")


def new_branch(world: World, files: Mapping[str, str]) -> None:
    world.git("switch", "--quiet", "--create", f"change-{next(serial)}", "main")
    commit(world, files)


def new_pull(hub: Hub) -> str:
    """Returns its number. The user's clone does not have its commit."""
    fields = {"title": "Write add", "head": f"change-{next(serial)}", "user": "alice", "files": three_lines()}
    return str(hub.post(f"/repos/{REPO}/pulls", **fields)["number"])
