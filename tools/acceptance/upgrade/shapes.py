"""Takes both binaries on the same tour, and compares the keys and types of what they answer."""

from collections.abc import Callable, Iterator

from ..check import equal
from ..world import World
from .versions import RELEASED, TODAY, switch_to

# Each stop is a name, and what was answered there.
Stops = Iterator[tuple[str, object]]


def shape(value: object, path: str) -> set[str]:
    """A null has no type, so that it may come to hold something."""
    match value:
        case dict():
            return {path}.union(*(shape(inner, f"{path}.{key}") for key, inner in value.items()))
        case list():
            return {path, f"{path} is a list"}.union(*(shape(inner, f"{path}[]") for inner in value))
        case None:
            return {path}
    return {path, f"{path} is a {'number' if type(value) in (int, float) else type(value).__name__}"}


def shapes_on(tour: Callable[[World], Stops], outer: World, version: str) -> set[str]:
    switch_to(version)
    (outer.root / version / "home").mkdir(parents=True)
    with World(outer.root / version) as world:
        world.env |= {
            "HOME": str(world.home),
            "XDG_CONFIG_HOME": str(world.home / ".config"),
            "GIT_CONFIG_GLOBAL": str(outer.home / ".gitconfig"),
        }
        return {path for name, answer in tour(world) for path in shape(answer, f"`{name}`")}


def assert_no_key_is_lost(world: World, tour: Callable[[World], Stops]) -> None:
    released, today = shapes_on(tour, world, RELEASED), shapes_on(tour, world, TODAY)
    print(f"{len(released)} keys and types")
    equal(sorted(released - today), [])
