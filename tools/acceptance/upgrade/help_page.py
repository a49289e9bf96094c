"""Reads the `--help` of a released command."""

import re
from typing import NamedTuple


class Option(NamedTuple):
    names: list[str]
    # None for a switch.
    value_name: str | None
    takes_several: bool
    choices: list[str]


def subcommands(page: str) -> list[str]:
    if "COMMAND>\n" not in page and "[COMMAND]\n" not in page:
        return []
    listed = page.partition("\nOptions:")[0].partition("Usage:")[2]
    return [name for name in re.findall(r"^  ([a-z][a-z-]*)  ", listed, re.MULTILINE) if name != "help"]


def positionals(page: str) -> list[str]:
    """The names of their values, in order."""
    return re.findall(r"^  [<\[]([A-Z_]+)[>\]]", page, re.MULTILINE)


def options(page: str) -> list[Option]:
    found = []
    for entry in re.split(r"^(?=  -\w, --| {6}--|\S)", page, flags=re.MULTILINE):
        head = re.match(r" +(?:(-\w), )?(--[a-z][a-z0-9-]*)(?![\w-])(?:(?: |\[=| \[)<([^>]+)>\]?(\.\.\.)?)?", entry)
        # The summary of the per-agent flags names its values without brackets.
        if not head or re.match(r" [A-Z]", entry[head.end() :]):
            continue
        listed = re.search(r"\[possible\s+values:\s+([^\]]+)\]", entry)
        choices = re.split(r",\s+", listed[1]) if listed else re.findall(r"^ +- ([\w-]+)", entry, re.MULTILINE)
        found.append(Option([name for name in head.group(2, 1) if name], head[3], bool(head[4]), choices))
    return found
