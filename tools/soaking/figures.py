"""The table that the soak ends with."""

from .trial import Result

HEADING = ["workflow", "trials", "kills landed", "damages", "in a turn", "failures"]


def row(name: str, results: list[Result]) -> list[str]:
    counts = [
        len(results),
        sum(result.kills for result in results),
        sum(result.damages for result in results),
        sum(result.damages_in_turn for result in results),
        sum(result.failure is not None for result in results),
    ]
    return [name, *map(str, counts)]


def table(results: list[Result]) -> str:
    names = sorted({result.workflow for result in results})
    rows = [row(name, [result for result in results if result.workflow == name]) for name in names]
    lines = [HEADING, *rows, row("all", results)]
    return "\n".join(f"{name:<10}" + "".join(f"{cell:>14}" for cell in cells) for name, *cells in lines)
