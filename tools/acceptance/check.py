"""How a check is declared, and how it fails."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from .world import World

Case = TypeVar("Case")
Check = Callable[[World], None]

# By name, which is SUITE.FILE.FUNCTION, with [CASE] after it if there are several.
CHECKS: dict[str, Check] = {}


def name_of(function: Callable[..., None]) -> str:
    _, suite, file = function.__module__.split(".")
    return f"{suite.replace('_', '-')}.{file}.{function.__name__}"


def check(function: Check) -> None:
    CHECKS[name_of(function)] = function


def check_each(cases: Iterable[Case]) -> Callable[[Callable[[World, Case], None]], None]:
    def declare(function: Callable[[World, Case], None]) -> None:
        def bound(case: Case) -> Check:
            return lambda world: function(world, case)

        CHECKS.update({f"{name_of(function)}[{case}]": bound(case) for case in cases})

    return declare


def equal(found: object, wanted: object) -> None:
    assert found == wanted, f"found {found!r}, wanted {wanted!r}"


def has(found: dict[str, Any], **wanted: object) -> None:
    equal({key: found[key] for key in wanted}, wanted)
