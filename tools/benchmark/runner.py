"""Builds the binary, runs each scenario in namespaces of its own, and prints the table."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from acceptance.install import TOOLS, install, locate
from acceptance.isolation import run_isolated
from acceptance.world import read_lines

from .figure import FIGURES_FILE, HEADING, Figure
from .scenarios import SCENARIOS


def release_build() -> Path:
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=TOOLS.parent, check=True)
    return TOOLS.parent / os.environ.get("CARGO_TARGET_DIR", "target") / "release/agent-loop"


def measure(name: str, options: argparse.Namespace, programs: dict[str, Path]) -> list[Figure]:
    root = Path(tempfile.mkdtemp(prefix="agent-loop-bench-")).resolve()
    if not run_isolated("benchmark.inside", [name, str(options.server.resolve()), str(options.runs)], root, programs):
        sys.exit(f"{(root / 'output').read_text(errors='replace')[-4000:]}\n{name} failed; its files are in {root}")
    figures = [Figure(**fields) for fields in read_lines(root / FIGURES_FILE)]
    if options.keep:
        print(f"the files of {name} are in {root}", file=sys.stderr)
    else:
        shutil.rmtree(root, ignore_errors=True)
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(description="Measures agent-loop. A missed target is shown, and is no failure.")
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"{', '.join(SCENARIOS)} (default: all)")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="take the median of so many (default: 3)")
    parser.add_argument("--server", type=Path, default=TOOLS / "github-server", help="another copy of github-server")
    parser.add_argument("--keep", action="store_true", help="keep each scenario's files")
    options = parser.parse_args()
    if unknown := set(options.scenarios) - set(SCENARIOS):
        parser.error(f"there is no scenario {min(unknown)}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    binary = Path(os.environ.get("AGENT_LOOP_BIN") or release_build()).resolve()
    for file in (binary, options.server):
        if not file.is_file():
            parser.error(f"there is no {file}")

    programs = {"agent-loop": binary} | {path.name: path for path in [locate("time"), *install("github")]}
    print(HEADING)
    for name in options.scenarios or SCENARIOS:
        for figure in measure(name, options, programs):
            print(figure.row(), flush=True)
    return 0
