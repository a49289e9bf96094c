"""What the releases take beyond their `--help`, as read from their source."""

AGENTS = ["claude", "codex", "gemini", "antigravity"]

COMMANDS = [
    "run-plan-round",
    "run-task-round",
    "run-pr-round",
    "run-pr-fix",
    "run-implement",
    "run-implement-by-phase",
    "run-decompose",
]

AGENT_FLAGS = [
    *(f"--{agent}-{name}=x" for agent in AGENTS for name in ("model", "model-pool", "cmd", "arg", "dir")),
    *(f"--workdir-{agent}=x" for agent in AGENTS),
    "--codex-arg --a-flag-of-its-own",
    "--model=x",
    "--codex-reasoning-effort=high",
    "--antigravity-models a b c",
    "--antigravity-quota-signatures a b c",
    "--antigravity-print-timeout-seconds=9",
]

# By a text in the help of the commands that may have them. The release says which of those do.
FLAGS = {
    "--version": ["--job-dir=x", "--resumes=x", "--watched"],
    "--AGENT-model": AGENT_FLAGS,
    "--containment-memory-max": [
        f"--containment-{role}-{limit}=50%"
        for role in ("coder", "reviewer", "repair", "test-gate")
        for limit in ("memory-max", "memory-high", "memory-swap-max", "tasks-max")
    ],
    "--agent-max-retries": [
        "--cli=codex",
        "--max-iterations=1",
        "--coder-test-command-timeout-seconds=9",
        "--turn-timeout=9",
        "--max-retries=1",
        "--artifacts-dir=x",
        "--review-parallel",
        "--allow-shared-dir",
    ],
    "--trusted-author": ["--trusted-authors=a,b"],
    "--reviewer-mode": ["--implementer=claude"],
    "--timeout-seconds": ["--timeout=9"],
    "--forget": ["--from-timer"],
    "--max-rereview-requests": ["--bot-timeout=9", "--reviewer=codex", "--reviewers=codex"],
    "--discuss-max-rounds": [
        "--discuss-parallel",
        *(f"--max-{what}=1" for what in ("calls", "cost", "time", "tokens", "rounds")),
        "--arbiter=codex",
        "--block-on=high",
        "--coder=codex",
        "--dangerous-agent-permissions",
        "--exclude=x",
        "--no-pre-review-tests",
        "--test-command=x",
        "--test-timeout=9",
        "--test-workdir=x",
        "--verify-findings",
    ],
}
