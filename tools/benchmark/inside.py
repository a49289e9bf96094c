"""The first process of a scenario's namespaces."""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

from acceptance.world import World

from .figure import FIGURES_FILE
from .rig import Rig
from .scenarios import SCENARIOS


def main(root: str, name: str, server: str, runs: str) -> None:
    if os.getpid() != 1:
        sys.exit("a scenario must not run outside its namespaces; use tools/bench")
    with World(Path(root)) as world, Path(root, FIGURES_FILE).open("w") as figures:
        for figure in SCENARIOS[name](Rig(world, server, int(runs))):
            print(json.dumps(asdict(figure)), file=figures)


if __name__ == "__main__":
    main(*sys.argv[1:])
