"""Runs one check in namespaces of its own.

The network namespace has only loopback, since the CLIs contact their vendors whatever they are told.
The PID namespace ends all that the check started when the check ends, and nothing else.
"""

import os
import subprocess
import sys
from pathlib import Path

from .install import TOOLS, cache_folder

SECONDS = 300


def environment(root: Path) -> dict[str, str]:
    return {
        "PATH": f"{root / 'bin'}:/usr/bin:/bin",
        "HOME": str(root / "home"),
        "XDG_CONFIG_HOME": str(root / "home/.config"),
        "TMPDIR": str(root / "tmp"),
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GITHUB_SERVER_CACHE": str(cache_folder() / "github-server"),
    }


def launcher() -> list[str]:
    namespaces = ["unshare", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
    with_loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if os.geteuid() == 0:
        return namespaces + with_loopback
    # The user keeps their own id, since codex names a folder in /tmp after it and must own that.
    # The capabilities are for `ip` alone, so that the CLIs run as they would for this user.
    without_capabilities = ["setpriv", "--inh-caps=-all", "--ambient-caps=-all"]
    return [*namespaces, "--map-current-user", "--keep-caps", *with_loopback, *without_capabilities]


def furnish(root: Path, programs: dict[str, Path]) -> None:
    """Makes the folders that `environment` names."""
    for folder in ("bin", "home", "tmp"):
        (root / folder).mkdir()
    for program, path in programs.items():
        (root / "bin" / program).symlink_to(path)


def run_isolated(module: str, args: list[str], root: Path, programs: dict[str, Path]) -> bool:
    """Whether the module succeeded, given `root` and `args`. What it printed is in the file `output` under `root`."""
    furnish(root, programs)
    with (root / "output").open("a") as output:
        try:
            finished = subprocess.run(
                [*launcher(), sys.executable, "-Bu", "-m", module, str(root), *args],
                cwd=TOOLS,
                env=environment(root),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=SECONDS,
            )
        except subprocess.TimeoutExpired:
            print(f"the check did not end within {SECONDS} s", file=output)
            return False
    return finished.returncode == 0
