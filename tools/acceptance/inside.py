"""The first process of a check's namespaces."""

import os
import sys
from pathlib import Path

from .suites import CHECKS
from .world import World


def main(root: str, name: str) -> None:
    if os.getpid() != 1:
        sys.exit("a check must not run outside its namespaces; use tools/acceptance/run")
    with World(Path(root)) as world:
        CHECKS[name](world)


if __name__ == "__main__":
    main(*sys.argv[1:])
