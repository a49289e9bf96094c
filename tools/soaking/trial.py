"""One trial: a workflow that is killed, damaged and rerun until it ends."""

import traceback
from dataclasses import dataclass
from random import Random

from acceptance.github.hub import Hub

from . import outcome
from .baseline import Baseline, StepBaseline, prepare
from .command import Blow, Ending, Failure, Kill, run
from .damage import Damager
from .options import Disturbance, Options
from .seats import MISHAP_DONE_FILE
from .site import Site

MOST_KILLS = 3
MISHAP_CHANCE = 0.2
# The exit code that asks for the same command again, and how many runs a step may take after its last kill.
RUN_AGAIN = 6
MOST_RUNS = 3


@dataclass
class Result:
    workflow: str
    kills: int = 0
    damages: int = 0
    damages_in_turn: int = 0
    failure: str | None = None


class Trial:
    def __init__(self, site: Site, baseline: Baseline, seed: int, disturbance: Disturbance) -> None:
        self.site, self.baseline, self.disturbance = site, baseline, disturbance
        self.random = Random(seed)
        self.result = Result(baseline.workflow.name)

    def play(self) -> None:
        workflow = self.baseline.workflow
        for set_up in workflow.set_up:
            set_up(self.site)
        if self.disturbance is Disturbance.ALL and self.random.random() < MISHAP_CHANCE:
            self.damager().plan_mishap(self.random.choice(workflow.edits))
        steps = self.baseline.steps
        count = 0 if self.disturbance is Disturbance.NONE else self.random.randint(1, MOST_KILLS)
        # The last step is the one that commits.
        struck = self.random.choices(steps, [4 if step is steps[-1] else 1 for step in steps], k=count)
        try:
            for step in steps:
                self.play_step(step, sum(other is step for other in struck))
        finally:
            # A loss outweighs whatever else went wrong.
            outcome.require_no_loss(self.site)
        outcome.observe(self.site, workflow.branch).require_same_as(self.baseline.outcome)

    def play_step(self, step: StepBaseline, kill_count: int) -> None:
        prepare(self.site, step.step)
        for kill in self.draw_kills(step, kill_count):
            self.attempt(step, kill)
            if self.disturbance is Disturbance.ALL:
                for _ in range(self.random.choice([0, 1, 1, 2, 3])):
                    self.result.damages += self.damager().strike()
        for _ in range(MOST_RUNS):
            ending = self.attempt(step, None)
            if step.allows(ending):
                return
        raise Failure(f"{MOST_RUNS} runs in a row have not ended it; the last: {ending}")

    def draw_kills(self, step: StepBaseline, count: int) -> list[Kill]:
        """Their moments are spread over the step's work. A rerun first has to find its place again."""
        kills: list[Kill] = []
        reached = 0.0
        for moment in sorted(self.random.uniform(0, step.first.seconds) for _ in range(count)):
            catching_up = self.random.uniform(0, step.repeated.seconds) if kills else 0
            kills.append(Kill(self.random.choice(list(Blow)), catching_up + moment - reached))
            reached = moment
        return kills

    def attempt(self, step: StepBaseline, kill: Kill | None) -> Ending:
        """A run that nothing disturbs must end rightly, or ask to be run again."""
        ran = run(self.site, step.step.args, kill)
        mishap = self.site.root / MISHAP_DONE_FILE
        had_mishap = mishap.exists()
        mishap.unlink(missing_ok=True)
        self.result.damages_in_turn += had_mishap
        if step.allows(ran.ending):
            return ran.ending
        self.result.kills += ran.was_killed
        if ran.was_killed or had_mishap or ran.ending.exit_code == RUN_AGAIN:
            return ran.ending
        raise Failure(str(ran.ending))

    def damager(self) -> Damager:
        """It has its own generator, since what it draws depends on what it finds, and later draws must not."""
        return Damager(self.site, Random(self.random.random()), self.baseline.clean_seconds)


def run_trial(hub: Hub, baseline: Baseline, seed: int, options: Options) -> Result:
    site = Site(hub, f"{baseline.workflow.name}-{seed}")
    trial = Trial(site, baseline, seed, options.disturbance)
    try:
        trial.play()
    except Failure as failure:
        site.log(f"FAIL {failure}")
        trial.result.failure = str(failure).replace(f"{site.root}/", "")
    except Exception as error:
        site.log(traceback.format_exc())
        trial.result.failure = f"the soak itself failed: {error!r}"
    if trial.result.failure or options.keeps_passed:
        site.keep()
    else:
        site.remove()
    return trial.result
