"""Starts the soak in namespaces of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from acceptance.install import TOOLS, install
from acceptance.isolation import environment, furnish, launcher

from .options import parse
from .site import TRIALS_FOLDER

# As the first process, the shell reaps the orphans of each kill.
REAPER = ["sh", "-c", '"$@"; exit', "sh"]


def main() -> int:
    args = sys.argv[1:]
    parse(args)
    binary = Path(os.environ.get("AGENT_LOOP_BIN") or TOOLS.parent / "target/debug/agent-loop").resolve()
    if not binary.is_file():
        sys.exit(f"soak: there is no {binary}; run `cargo build`, or set AGENT_LOOP_BIN")
    programs = {path.name: path for path in install("soak")}

    root = Path(tempfile.mkdtemp(prefix="agent-loop-soak-")).resolve()
    furnish(root, programs)
    # A copy, so that a build in the meantime does not change what is tried.
    shutil.copy(binary, root / "bin/agent-loop")
    command = [*launcher(), *REAPER, sys.executable, "-Bu", "-m", "soaking.inside", str(root), *args]
    try:
        return subprocess.run(command, cwd=TOOLS, env=environment(root), stdin=subprocess.DEVNULL).returncode
    except KeyboardInterrupt:
        return 130
    finally:
        if any((root / TRIALS_FOLDER).glob("*")):
            (root / "bin/agent-loop").unlink()
            print(f"the kept trials are in {root / TRIALS_FOLDER}; each has a `log`")
        else:
            shutil.rmtree(root, ignore_errors=True)
