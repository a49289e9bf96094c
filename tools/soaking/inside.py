"""Runs the trials, inside the namespaces."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from acceptance.github.hub import Hub
from acceptance.world import World

from . import figures, seats
from .baseline import Baseline, measure
from .options import parse
from .trial import Result, run_trial

UNLIMITED = 10**9


def main(root: str, *args: str) -> int:
    if os.getppid() != 1:
        sys.exit("the soak must not run outside its namespaces; use tools/soak")
    options = parse(list(args))
    started = time.monotonic()
    with World(Path(root)) as world, ThreadPoolExecutor(options.jobs) as pool:
        hub = Hub(world, server_options=["--max-seconds", str(UNLIMITED)])
        hub.post("/settings", git_auth=False, core_limit=UNLIMITED, graphql_limit=UNLIMITED, mergeable_null_asks=0)
        seats.install(world)

        workflow_of = {seed: options.workflows[seed % len(options.workflows)] for seed in options.seeds}
        needed = [workflow for workflow in options.workflows if workflow in workflow_of.values()]
        # They run side by side, as the trials will, so that their times are those of a trial.
        baselines: list[Baseline] = list(pool.map(lambda workflow: measure(hub, workflow), needed))

        def trial(seed: int) -> Result:
            result = run_trial(hub, baselines[needed.index(workflow_of[seed])], seed, options)
            if result.failure:
                print(f"FAIL {result.workflow} --replay {seed}: {result.failure}\n", end="")
            return result

        results = list(pool.map(trial, options.seeds))
    print(figures.table(results))
    print(f"{len(results)} trials in {time.monotonic() - started:.0f} s")
    return 1 if any(result.failure for result in results) else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
