"""Chooses the checks, runs them and reports."""

import argparse
import os
import shutil
import tempfile
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .install import TOOLS, install
from .isolation import run_isolated
from .suites import CHECKS, SUITES
from .upgrade.versions import RELEASED, TODAY


def suite_of(name: str) -> str:
    return name.partition(".")[0]


def run_one(name: str, programs: dict[str, Path], keep: bool) -> tuple[bool, str]:
    """Whether the check passed, and what to print about it."""
    root = Path(tempfile.mkdtemp(prefix="agent-loop-acceptance-")).resolve()
    started = time.monotonic()
    passed = run_isolated("acceptance.inside", [name], root, programs)
    report = f"{'ok  ' if passed else 'FAIL'} {name} ({time.monotonic() - started:.1f} s)"
    if not passed:
        report += "\n" + textwrap.indent((root / "output").read_text(errors="replace")[-6000:], "    ")
    if keep:
        return passed, f"{report}\n    its files are in {root}"
    shutil.rmtree(root, ignore_errors=True)
    return passed, report


def main() -> int:
    parser = argparse.ArgumentParser(description="Checks agent-loop against the real agent CLIs, gh and Chromium.")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all that can run)")
    parser.add_argument("--only", default="", metavar="TEXT", help="run the checks whose name holds this")
    parser.add_argument("--jobs", type=int, default=2, metavar="N", help="checks at once (default: 2)")
    parser.add_argument("--keep", action="store_true", help="keep each check's files")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {min(unknown)}")
    release = os.environ.get("AGENT_LOOP_RELEASE")
    if "upgrade" in options.suites and not release:
        parser.error("the upgrade suite needs a released binary; run .ci/check-upgrade")
    suites = options.suites or [suite for suite in SUITES if suite != "upgrade" or release]
    names = [name for name in CHECKS if suite_of(name) in suites and options.only in name]
    if not names:
        parser.error(f"no check's name holds {options.only}")
    binary = Path(os.environ.get("AGENT_LOOP_BIN") or TOOLS.parent / "target/debug/agent-loop").resolve()
    if not binary.is_file():
        parser.error(f"there is no {binary}; run `cargo build`, or set AGENT_LOOP_BIN")

    programs = {
        suite: {"agent-loop": binary} | {path.name: path for path in install(suite)}
        for suite in sorted(set(map(suite_of, names)))
    }
    if release and "upgrade" in programs:
        programs["upgrade"] |= {TODAY: binary, RELEASED: Path(release).resolve() / "agent-loop"}
    failed = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for passed, report in pool.map(lambda name: run_one(name, programs[suite_of(name)], options.keep), names):
            print(report, flush=True)
            failed += not passed
    print(f"{len(names) - failed} passed, {failed} failed")
    return 1 if failed else 0
