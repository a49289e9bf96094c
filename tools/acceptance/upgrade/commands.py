"""Every command, flag and alias of the release is still taken.

A command line that ends in `--help` is parsed up to there, and does nothing.
"""

import re
import subprocess
from collections.abc import Iterator

from ..check import check, equal
from ..world import World
from . import help_page, hidden
from .versions import RELEASED, TODAY, released_text

# By the name of a value, where the help lists no choices and 1 would not do or is not the only form.
VALUES = {
    "SEAT": ["claude:opus@high"],
    "AGENT": ["claude"],
    "OWNER/REPO": ["acme/app"],
    "SHA": ["0123456789abcdef0123456789abcdef01234567"],
    "A,B": ["claude,codex"],
    "SEVERITY": ["critical", "high", "medium", "low"],
    "DURATION": ["900", "1h30m"],
}
# By flag, where other flags give their values the same name.
FLAG_VALUES = {"--containment-mode": ["auto", "required", "off"]}


def help_of(version: str, words: list[str]) -> str | None:
    done = subprocess.run([version, *words, "--help"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return done.stdout if done.returncode == 0 and "Usage:" in done.stdout else None


def released_pages(command: list[str]) -> Iterator[tuple[list[str], str]]:
    page = help_of(RELEASED, command)
    assert page, f"the release has no {command}"
    yield command, page
    for name in help_page.subcommands(page):
        yield from released_pages([*command, name])


def listed_uses(page: str) -> list[str]:
    uses = []
    for option in help_page.options(page):
        if option.names[0] in ("--help", "--version"):
            continue
        if option.value_name is None:
            uses += option.names
            continue
        values = option.choices or FLAG_VALUES.get(option.names[0]) or VALUES.get(option.value_name, ["1"])
        # With `=`, a flag that lost its value cannot leave it to a positional argument.
        uses += [f"{name}={value}" for name in option.names for value in values]
        if option.takes_several:
            uses.append(" ".join([option.names[0], *values[:1] * 3]))
    return uses


def refused(version: str, command: list[str], uses: list[str]) -> list[str]:
    """Many uses share a command line, since a process for each would take minutes."""

    def among(some: list[str]) -> list[str]:
        if not some or help_of(version, command + " ".join(some).split()):
            return []
        return some if len(some) == 1 else among(some[: len(some) // 2]) + among(some[len(some) // 2 :])

    # A flag may be given only once on a line.
    lines: list[dict[str, str]] = [{} for _ in uses]
    for use in uses:
        flag = flag_of(use)
        next(line for line in lines if flag not in line)[flag] = use
    return [use for line in lines for use in among(list(line.values()))]


def flag_of(use: str) -> str:
    return re.split("[= ]", use)[0]


def hidden_names_in_source() -> set[str]:
    source = released_text("src/cli/**/*.rs")
    names = re.findall(r'alias(?: = |\()"([a-z-]+)"', source) + re.findall(r"hide = true.*\n +(?:pub )?(\w+):", source)
    return {f"--{name.replace('_', '-')}" for name in names}


@check
def every_command_takes_its_flags(world: World) -> None:
    pages = [page for command in [[], *([name] for name in hidden.COMMANDS)] for page in released_pages(command)]
    lost, tried, unfit = [], [], set[str]()
    for command, page in pages:
        if not help_of(TODAY, command):
            lost.append(" ".join(command))
            continue
        listed = listed_uses(page)
        guessed = [use for sign, uses in hidden.FLAGS.items() if sign in page for use in uses]
        # The release is asked only about what today's binary refuses, which halves the time.
        gone = refused(TODAY, command, listed) + refused(TODAY, command, guessed)
        never_there = refused(RELEASED, command, gone)
        lost += [" ".join([*command, use]) for use in gone if use not in never_there]
        tried += [use for use in listed + guessed if use not in never_there]
        # An alias has given some of its command's flags already.
        if command[:1] not in ([name] for name in hidden.COMMANDS):
            unfit |= set(never_there) & set(listed)

    print(f"{len(pages)} commands, {len(tried)} uses of flags")
    equal(lost, [])
    assert not unfit, f"these need other sample values: {sorted(unfit)}"
    completed = re.findall(r"(?m)^complete .*? -l ([a-z-]+)", world.output(RELEASED, "completions", "fish"))
    known = {f"--{name}" for name in completed} | hidden_names_in_source() | {"--help", "--version"}
    known |= {flag_of(use) for uses in hidden.FLAGS.values() for use in uses}
    equal(known - set(map(flag_of, tried)), {"--help", "--version"})


@check
def every_command_takes_its_arguments(world: World) -> None:
    lost = []
    for command, page in released_pages([]):
        # It would take `--help` for a part of its test command.
        if command == ["run-tests"]:
            continue
        choices = re.findall(r"(?:\[possible values: |^ +- )([\w-]+)", page.partition("\nOptions:")[0], re.MULTILINE)
        values = [choices[0] if name in ("MODE", "SHELL") else "1" for name in help_page.positionals(page)]
        assert help_of(RELEASED, command + values), f"{command} needs other sample values than {values}"
        if not help_of(TODAY, command + values):
            lost.append(command + values)
    equal(lost, [])
    for flag in ("--version", "-V", "-h"):
        assert "agent-loop" in world.output(TODAY, flag)
