//! The commands and flags that `-h` shows, each with a text that fits one line of 80 columns.

/// A flag's long name, and what it does.
pub type Flag = (&'static str, &'static str);

pub const COMMANDS: [(&str, &str); 11] = [
    ("demo", "Watch a whole run, with no account or network"),
    (
        "init",
        "Set up this repository: agents, tests and commit rules",
    ),
    ("review", "Review and fix this branch, or uncommitted work"),
    ("pr", "Review and fix a GitHub pull request"),
    ("issue", "Take a GitHub issue to an approved pull request"),
    ("work", "Plan a task, then code it, with no GitHub"),
    ("status", "Show where a run stands"),
    ("show", "Print a run's findings or fixes in full"),
    (
        "decide",
        "Dismiss or uphold a finding, or allow more rounds",
    ),
    ("undo", "Take a run's fixes back"),
    ("doctor", "Check git, GitHub access and the agents"),
];

const REVIEWERS: Flag = ("reviewers", "Who reviews, as in: codex gemini");
const CODER: Flag = ("coder", "Who codes, as in: claude:opus@high");
const TESTS: Flag = ("test-command", "A command that must pass");
const INSTRUCTIONS: Flag = ("instructions", "Tell the agents what matters");
const ROUNDS: Flag = ("max-rounds", "Stop after this many rounds");
const DRY_RUN: Flag = ("dry-run", "Only show what would be done");
const REVIEW_ONLY: Flag = ("review-only", "Report the findings, and fix nothing");
const AUTO_MERGE: Flag = ("auto-merge", "Merge once approved and CI has passed");
const PLAN_FIRST: Flag = ("plan-first", "Have a plan written and reviewed first");
const THEN_IMPLEMENT: Flag = ("implement-after-approval", "Then have the plan coded");
const TASK_FILE: Flag = ("task-file", "Read the task from a file");
const PLAN_FILE: Flag = ("plan-file", "Read the plan from a file");
const BASE: Flag = ("base", "The branch that the work goes into");
const REPO: Flag = ("repo", "Another repository than this one");
const EXIT_CODE: Flag = ("exit-code", "Exit 0 only if it is ready to merge");
const STEP_PR: Flag = ("pr", "The pull request");
const STEP_ISSUE: Flag = ("issue", "The issue");
const MEMORY: Flag = ("containment-memory-max", "All agents' and tests' memory");
const CONTAINMENT: Flag = ("containment-mode", "auto, required or off");

// The flags that say which run is meant.
const OF_PR: Flag = ("pr", "A pull request; alone, this branch's");
const OF_ISSUE: Flag = ("issue", "An issue");
const OF_TREE: Flag = ("uncommitted", "The run of `review --uncommitted`");
const OF_BRANCH: Flag = ("branch", "The run of another branch");

/// `None` for a command that has so few flags that `-h` shows them all.
#[rustfmt::skip]
pub fn flags(command: &str) -> Option<&'static [Flag]> {
    Some(match command {
        "review" => &[
            REVIEW_ONLY,
            ("uncommitted", "Review the working tree; fix nothing"),
            ("fix", "With --uncommitted, also edit the files"),
            ("pick", "Choose which findings are fixed"),
            REVIEWERS, CODER, TESTS, INSTRUCTIONS,
            ("exclude", "Leave paths out, as in .gitignore"),
            ROUNDS, DRY_RUN,
        ],
        "pr" => &[
            ("create", "Push this branch and open its PR first"),
            ("draft", "With --create, open it as a draft"),
            REVIEW_ONLY,
            ("inline-comments", "Also post findings beside their code"),
            AUTO_MERGE, REVIEWERS, CODER, TESTS, INSTRUCTIONS, ROUNDS, DRY_RUN,
        ],
        "issue" => &[
            PLAN_FIRST, THEN_IMPLEMENT, BASE, AUTO_MERGE,
            REVIEWERS, CODER, TESTS, INSTRUCTIONS, ROUNDS, DRY_RUN,
        ],
        "task" => &[
            TASK_FILE, PLAN_FIRST, THEN_IMPLEMENT, BASE, AUTO_MERGE,
            REVIEWERS, CODER, TESTS, ROUNDS, DRY_RUN,
        ],
        "work" => &[
            TASK_FILE,
            ("planner", "Who plans, if not the coder"),
            REVIEWERS, CODER, TESTS, INSTRUCTIONS, ROUNDS, DRY_RUN,
        ],
        "threads" => &[
            ("list", "Only list the unresolved threads"),
            ("author", "Only this bot, as in: coderabbit"),
            ("include-humans", "Also answer maintainers' threads"),
            ("min-severity", "Pass over less severe threads"),
            ("timeout", "The longest wait for a bot's review"),
            CODER, TESTS, DRY_RUN,
        ],
        "discuss" => &[
            ("reviewers", "Who debates, as in: codex gemini"),
            ("discuss-result-mode", "triage (a vote) or answer"),
            ("discuss-max-rounds", "The rounds after the first"),
            ("discuss-analyzer", "Who compares the answers"),
            REPO, DRY_RUN,
        ],
        "plan-round" => &[STEP_ISSUE, PLAN_FILE, REVIEWERS, CODER, REPO, EXIT_CODE, DRY_RUN],
        "task-round" => &[
            ("task", "What is to be done"),
            TASK_FILE, PLAN_FILE, REVIEWERS, CODER, REPO, EXIT_CODE, DRY_RUN,
        ],
        "pr-round" => &[STEP_PR, REVIEWERS, TESTS, INSTRUCTIONS, REPO, EXIT_CODE, DRY_RUN],
        "pr-fix" => &[STEP_PR, CODER, INSTRUCTIONS, REPO, EXIT_CODE, DRY_RUN],
        "implement" => &[
            STEP_ISSUE, PLAN_FILE,
            ("by-phase", "Code only the phase that is due"),
            BASE, CODER, REPO, DRY_RUN,
        ],
        "decompose" => &[STEP_ISSUE, PLAN_FILE, CODER, REPO, DRY_RUN],
        "status" => &[
            OF_PR, OF_ISSUE, OF_TREE, OF_BRANCH,
            ("all", "List the runs on this machine"),
            ("wait", "Wait for a run that is going on"),
            EXIT_CODE,
        ],
        "show" => &[
            ("diff", "The coder's fixes"),
            ("logs", "Each agent's prompt and reply"),
            ("round", "Only this round"),
            OF_PR, OF_ISSUE, OF_TREE, OF_BRANCH,
        ],
        "undo" => &[("round", "Only this round's fix"), OF_PR, OF_TREE, OF_BRANCH, DRY_RUN],
        "stop" => &[OF_PR, OF_ISSUE, OF_TREE, OF_BRANCH, DRY_RUN],
        "verify" => &[
            OF_PR,
            ("reviewers", "Who must have approved"),
            ("trusted-author", "Also count this account's comments"),
            REPO,
        ],
        "decide" => &[
            ("dismiss", "Close a finding, as in: item-2"),
            ("reason", "Say why; needed for a dismissal on GitHub"),
            ("uphold", "Have a disputed finding fixed"),
            ("extend", "Allow this many more rounds"),
            ("answer", "Answer an agent's question"),
            ("revise", "Send the plan or the code back"),
            ("confirm-plan", "Accept the plan of `work`"),
            ("confirm-final", "Accept the code of `work`"),
            OF_PR, OF_ISSUE, OF_TREE,
        ],
        "watch" => &[
            ("label", "Work on what has this label"),
            ("repo", "The repositories to watch"),
            ("once", "Make one pass, and exit"),
            ("list", "Only list what is due"),
            REVIEW_ONLY, AUTO_MERGE, REVIEWERS, CODER,
            ("max-cost", "Stop a run that has cost this much"),
        ],
        "init" => &[
            ("yes", "Ask nothing, and take what is detected"),
            REVIEWERS, CODER,
            ("skill", "Also teach your agents to run agent-loop"),
            ("check", "Try the tests in a fresh checkout"),
            ("github", "Write workflows for GitHub Actions"),
            ("force", "Replace what an earlier `init` wrote"),
            DRY_RUN,
        ],
        "doctor" => &[("live", "Also make one tiny paid call to each agent"), REPO],
        "run-tests" => &[("timeout-seconds", "The time limit"), MEMORY, DRY_RUN],
        "containment-preflight" | "profile run" => &[CONTAINMENT, MEMORY],
        "flow start" => &[
            ("spawn", "Start a new agent in tmux, with this task"),
            ("coder", "Who codes: claude or codex"),
            ("reviewer", "Who reviews"),
            ("base", "The commit that the work is compared with"),
            ROUNDS, DRY_RUN,
        ],
        _ => return None,
    })
}
