"""The command line, which is read once outside the namespaces and again inside them."""

import argparse
from dataclasses import dataclass
from enum import StrEnum

from .workflows import WORKFLOWS, Workflow


class Disturbance(StrEnum):
    ALL = "all"
    KILLS = "kills"
    NONE = "none"


@dataclass(frozen=True)
class Options:
    workflows: list[Workflow]
    seeds: range
    jobs: int
    disturbance: Disturbance
    # The folder of a trial that failed is kept in any case.
    keeps_passed: bool


def parse(args: list[str]) -> Options:
    description = "Kills and damages runs of agent-loop, and checks that they end as undisturbed ones do."
    parser = argparse.ArgumentParser(prog="soak", description=description)
    add = parser.add_argument
    add("workflows", nargs="*", metavar="WORKFLOW", help=f"{', '.join(WORKFLOWS)} (default: all, in turn)")
    add("--trials", type=int, default=60, metavar="N", help="how many in all (default: 60)")
    add("--seed", type=int, default=0, metavar="N", help="of the first trial; the others count up (default: 0)")
    add("--jobs", type=int, default=2, metavar="N", help="trials at once (default: 2)")
    add("--disturb", type=Disturbance, choices=list(Disturbance), default=Disturbance.ALL, help="(default: all)")
    add("--replay", type=int, metavar="SEED", help="run this one trial, and keep its folder")
    given = parser.parse_args(args)
    if unknown := set(given.workflows) - set(WORKFLOWS):
        parser.error(f"there is no workflow {min(unknown)}")
    if min(given.trials, given.jobs) < 1:
        parser.error("--trials and --jobs must be at least 1")
    replays = given.replay is not None
    return Options(
        workflows=[WORKFLOWS[name] for name in given.workflows or WORKFLOWS],
        seeds=range(given.replay, given.replay + 1) if replays else range(given.seed, given.seed + given.trials),
        jobs=given.jobs,
        disturbance=given.disturb,
        keeps_passed=replays,
    )
