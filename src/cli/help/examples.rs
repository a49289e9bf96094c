//! The examples that end each help text.

/// The examples of `agent-loop --help`.
pub const TOUR: &str = "  \
  agent-loop demo                     Watch a whole run, with no account or network
  agent-loop init                     Set up this repository: agents, tests and commit rules
  agent-loop review                   Review and fix this branch, against the default branch
  agent-loop review --uncommitted     Review the working tree; with --fix, also fix it
  agent-loop pr 42                    Review and fix a pull request
  agent-loop issue 17                 Take an issue to an approved pull request
  agent-loop review -h                A command's everyday flags; --help has them all";

/// What `agent-loop -h` suggests.
pub const FIRST_STEPS: &str = "  \
  agent-loop demo          See how it works
  agent-loop init          Once, in your repository
  agent-loop review        On a branch with commits
  agent-loop pr --create   Open its pull request";

/// Each example is shown in the help of the command that it runs. `-h` has a command's first three.
const EXAMPLES: &str = "\
agent-loop review
agent-loop review main --reviewers codex gemini --test-command 'make test'
agent-loop review --uncommitted --fix --pick
agent-loop review --uncommitted --format markdown
agent-loop work 'Add a --verbose flag'
agent-loop work --task-file task.md --planner codex --coder claude
agent-loop pr --create
agent-loop pr 42 --coder claude --reviewers codex gemini
agent-loop pr 42 --auto-merge
agent-loop pr acme/app#42 --review-only --inline-comments
agent-loop threads 42 --list
agent-loop threads 42 --coder claude --min-severity medium
agent-loop issue 17
agent-loop issue 17 --plan-first --implement-after-approval
agent-loop task 'Add a --verbose flag'
agent-loop task --task-file task.md --plan-first
agent-loop discuss 17 --reviewers claude codex gemini
agent-loop discuss 17 --discuss-result-mode answer --discuss-analyzer claude
agent-loop plan-round --issue 17 --plan-file plan.md --reviewers codex gemini
agent-loop task-round --task 'Add a --verbose flag' --plan-file plan.md
agent-loop pr-round --pr 42 --reviewers codex gemini
agent-loop pr-fix --pr 42 --coder claude
agent-loop implement --issue 17 --coder claude
agent-loop decompose --issue 17 --plan-file plan.md
agent-loop complete-host-review --dir REQUEST_DIR
agent-loop retry-validate --repair-dir REPAIR_DIR
agent-loop status
agent-loop status --pr 42 --json
agent-loop status --all
agent-loop show
agent-loop show item-2
agent-loop show --diff --round 1
agent-loop show --logs --pr 42
agent-loop undo
agent-loop undo --round 2 --dry-run
agent-loop stop
agent-loop stop --pr 42
agent-loop verify --pr 42 --reviewers codex gemini --trusted-author alice
agent-loop decide --dismiss item-2 --reason 'The caller checks that'
agent-loop decide --pr 42 --extend 2
agent-loop resume --dry-run
agent-loop resume --all
agent-loop schedule
agent-loop schedule list
agent-loop watch --label agent-loop --list
agent-loop watch --label agent-loop --repo acme/app --max-cost 5
agent-loop stats --window 30d
agent-loop serve --port 9000
agent-loop flow start --spawn 'Add a --verbose flag' --reviewer codex@xhigh
agent-loop flow list
agent-loop flow retry-round 1a2b3c4d --note 'Look at the locking'
agent-loop demo --keep
agent-loop demo --serve
agent-loop doctor
agent-loop init
agent-loop init --yes --coder claude --reviewers codex gemini --skill
agent-loop init --github
agent-loop init --check --dry-run
agent-loop profile set lint 'cargo clippy' --optional
agent-loop profile run
agent-loop run-tests --timeout-seconds 10m -- cargo test
agent-loop containment-preflight --containment-memory-max 8G
agent-loop skill install --agent claude --user
agent-loop hook < event.json
agent-loop clean --older-than 30d --dry-run
agent-loop completions bash > ~/.local/share/bash-completion/completions/agent-loop
agent-loop completions fish > ~/.config/fish/completions/agent-loop.fish
agent-loop man --dir ~/.local/share/man/man1";

pub fn of(command: &str) -> Vec<&'static str> {
    let start = format!("agent-loop {command} ");
    let is_of_command = |line: &&str| format!("{line} ").starts_with(&start);
    EXAMPLES.lines().filter(is_of_command).collect()
}
