"""A workflow's undisturbed run, against which its trials are timed and judged."""

from dataclasses import dataclass

from acceptance import story
from acceptance.github.hub import Hub

from . import outcome
from .command import Ending, Failure, Run, run
from .damage import CLEAN
from .outcome import Outcome
from .seats import ADDED_BY_CODER, BYSTANDERS
from .site import Site
from .workflows import Step, Workflow


@dataclass(frozen=True)
class StepBaseline:
    step: Step
    first: Run
    # The same command once more, with nothing left to do.
    repeated: Run

    def allows(self, ending: Ending) -> bool:
        return ending in (self.first.ending, self.repeated.ending)


@dataclass(frozen=True)
class Baseline:
    workflow: Workflow
    steps: list[StepBaseline]
    outcome: Outcome
    clean_seconds: float


def prepare(site: Site, step: Step) -> None:
    if step.preceded_by and (ending := run(site, step.preceded_by).ending).exit_code != 0:
        raise Failure(f"{step.preceded_by[0]} ends with {ending}")


def measure_step(site: Site, step: Step) -> StepBaseline:
    prepare(site, step)
    first = run(site, step.args)
    if first.ending.exit_code != step.exit_code:
        raise Failure(f"{step.args[0]} ends with {first.ending}")
    return StepBaseline(step, first, run(site, step.args))


def measure(hub: Hub, workflow: Workflow) -> Baseline:
    site = Site(hub, f"{workflow.name}-undisturbed")
    for set_up in workflow.set_up:
        set_up(site)
    try:
        steps = [measure_step(site, step) for step in workflow.steps]
        outcome.require_no_loss(site)
        left = outcome.observe(site, workflow.branch)
        files = {line.partition("\t")[2] for line in left.tree}
        if files != {story.FILE, ADDED_BY_CODER, *BYSTANDERS}:
            raise Failure(f"the coder's work is not on the branch, which has {', '.join(sorted(files))}")
        if repeats := [post for post, count in left.posts.items() if count > len(steps)]:
            raise Failure(f"more than one {', '.join(repeats)}")
        clean_seconds = run(site, CLEAN).seconds
    except Failure as failure:
        site.keep()
        raise SystemExit(f"{workflow.name} fails undisturbed: {failure}") from None
    site.remove()
    return Baseline(workflow, steps, left, clean_seconds)
