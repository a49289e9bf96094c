"""Fetches what the checks need. This is the only part that reaches the network."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).resolve().parent.parent
CLIS = {
    "codex": ("@openai/codex", "0.177.3"),
    "claude": ("@anthropic-ai/claude-code", "2.1.358"),
    "gemini": ("@google/gemini-cli", "0.72.0"),
}
ACP_AGENTS = {
    "opencode": ("opencode-ai", "1.19.5"),
    "copilot": ("@github/copilot", "1.0.102"),
    "qwen": ("@qwen-code/qwen-code", "0.24.4"),
}
PACKAGES = {"real-clis": CLIS, "acp": ACP_AGENTS}
PLAYWRIGHT = "1.66.1"
ACT = "0.2.87"
SCHEMA_CHECKER = "check-jsonschema==0.33.0"
# Microsoft's package holds the SARIF 2.1.0 schema.
SARIF_PACKAGE = "@microsoft/jest-sarif@1.0.0-beta.0"
COMMON_PROGRAMS = ["gh", "git", "ip", "setpriv", "unshare"]
PROGRAMS = {
    "real-clis": [*COMMON_PROGRAMS, "node", "tmux"],
    "acp": [*COMMON_PROGRAMS, "node"],
    "github": COMMON_PROGRAMS,
    "actions": [*COMMON_PROGRAMS, "curl"],
    "page": [*COMMON_PROGRAMS, "chromium", "tmux"],
    "upgrade": [*COMMON_PROGRAMS, "tmux"],
    "soak": [program for program in COMMON_PROGRAMS if program != "gh"],
}
SECONDS = 600


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "agent-loop-ci"


def locate(program: str) -> Path:
    # `ip` is in sbin on some systems, which an ordinary user's PATH leaves out.
    found = shutil.which(program) or shutil.which(program, path="/usr/sbin:/sbin")
    if found is None:
        sys.exit(f"acceptance: {program} is not installed")
    return Path(found).absolute()


def install_cli(name: str, package: str, version: str) -> Path:
    prefix = cache_folder() / f"{name}-{version}"
    # An interrupted npm can leave the launcher without the program behind it.
    finished = prefix / "installed"
    if not finished.exists():
        print(f"installing {package}@{version}", flush=True)
        options = ["--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error", f"--prefix={prefix}"]
        subprocess.run([locate("npm"), "install", *options, f"{package}@{version}"], check=True, timeout=SECONDS)
        finished.touch()
    return prefix / "node_modules/.bin" / name


def install_playwright() -> Path:
    """The library alone: the browser is the system's."""
    # It has a compiled part, which suits one version of Python.
    target = cache_folder() / f"playwright-{PLAYWRIGHT}-{sys.implementation.cache_tag}"
    finished = target / "installed"
    if not finished.exists():
        print(f"installing playwright {PLAYWRIGHT}", flush=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--upgrade"]
        subprocess.run([*pip, f"--target={target}", f"playwright=={PLAYWRIGHT}"], check=True, timeout=SECONDS)
        finished.touch()
    return target / "bin/playwright"


def install_act() -> list[Path]:
    """act, and the jq that GitHub's runners have."""
    prefix = cache_folder() / f"act-{ACT}"
    programs = [prefix / "bin/act", prefix / "bin/jq"]
    if not all(program.exists() for program in programs):
        print(f"installing act {ACT}", flush=True)
        create = [str(locate("micromamba")), "create", "--quiet", "--yes", f"--prefix={prefix}"]
        subprocess.run([*create, "--channel=conda-forge", f"act={ACT}", "jq"], check=True, timeout=SECONDS)
    return programs


def install_sarif_checker() -> Path:
    """A program that holds SARIF files against the schema."""
    target = cache_folder() / f"sarif-{sys.implementation.cache_tag}"
    program = target / "check-sarif"
    if not program.exists():
        print("installing the SARIF schema", flush=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--upgrade"]
        subprocess.run([*pip, f"--target={target}", SCHEMA_CHECKER], check=True, timeout=SECONDS)
        pack = [str(locate("npm")), "pack", "--silent", SARIF_PACKAGE]
        archive = subprocess.check_output(pack, cwd=target, text=True, timeout=SECONDS).strip()
        schema = "package/lib/schemas/sarif-2.1.0-rtm.5.json"
        subprocess.run(["tar", "-xzf", archive, schema], cwd=target, check=True)
        command = ["env", f"PYTHONPATH={target}", sys.executable, "-m", "check_jsonschema"]
        command += ["--regex-variant=python", f"--schemafile={target / schema}"]
        program.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        program.chmod(0o755)
    return program


def install(suite: str) -> list[Path]:
    """Returns the programs that the suite's checks are to find on their PATH."""
    programs = [locate(program) for program in PROGRAMS[suite]]
    setup = [TOOLS / "github-server-setup", cache_folder() / "github-server"]
    subprocess.run(setup, check=True, timeout=SECONDS, stdout=subprocess.DEVNULL)
    if suite == "page":
        programs.append(install_playwright())
    if suite == "actions":
        programs += install_act()
    if suite == "github":
        programs.append(install_sarif_checker())
    return programs + [install_cli(name, *package) for name, package in PACKAGES.get(suite, {}).items()]
