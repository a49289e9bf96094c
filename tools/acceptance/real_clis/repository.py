"""The user's repository."""

from collections.abc import Mapping

from .. import story
from ..world import World, write_files

BRANCH = "feature"


def commit(world: World, message: str, files: Mapping[str, str]) -> str:
    write_files(world.work, files)
    world.git("add", "--all")
    world.git("commit", "--quiet", "--message", message)
    return world.git("rev-parse", "HEAD")


def plant_bug(world: World, base: Mapping[str, str] = {}, change: Mapping[str, str] = {}) -> str:
    """Leaves the user on a branch with one commit, and returns that."""
    world.git("init", "--quiet", "--initial-branch", "main")
    commit(world, "Start", {story.FILE: story.BASE, **base})
    world.git("switch", "--quiet", "--create", BRANCH)
    return commit(world, "Write add", {story.FILE: story.BUGGY, **change})
