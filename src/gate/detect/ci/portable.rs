//! Turns a command of CI's into one that does the same on a developer's machine.

use crate::gate::detect::commands::shell::{Command, assignment};
use crate::gate::detect::commands::wrappers::{self, PYTHON_RUNNERS};
use crate::gate::detect::words::{any_listed, listed, names_any, operands, strip_listed};

/// A job, a script or an argument with one of these words in its name is not the everyday check.
const SPECIAL_WORDS: &str = "release publish deploy nightly beta canary cron e2e integration smoke \
    acceptance bench benchmark benchmarks perf fuzz browser browsers playwright cypress docs doc \
    example examples miri valgrind sanitizer sanitizers asan tsan wasm android ios cross downstream \
    external ecosystem compat compatibility msrv minimal lowest legacy old alternative redistribute \
    windows macos mutation autofix";

/// With these arguments a tool runs only some tests, or none, or needs what a developer may lack.
const NARROWING: [(&str, &str); 10] = [
    (
        "cargo",
        "-p --package --test --doc --lib --bin --example --examples --benches --no-run --target \
         --no-default-features --manifest-path --ignored --include-ignored -Z",
    ),
    ("flake8, ruff, pylint", "--exit-zero"),
    ("go test", "-run -bench -c -exec"),
    ("pytest", "-k --co --collect-only --splits"),
    (
        "mvn",
        "-pl --projects -P --activate-profiles -DskipTests -Dmaven.test.skip -Dtest",
    ),
    ("gradle", "-x --exclude-task -p --tests"),
    ("dotnet test", "-f --framework"),
    ("mix test", "--only"),
    ("swift test", "--filter --skip-build --sanitize"),
    (
        "npm, pnpm, yarn, bun, npx, jest, vitest",
        "--shard --project --since --changed",
    ),
];

/// These flags rely on an earlier step.
const DROPPED_FLAGS: &str = "--no-build --no-restore --offline";

/// These words are in the names of variables that are about CI itself.
const CI_VARIABLE_WORDS: &str =
    "ci github gh token color colors coverage version path context uv pip";

pub fn is_special(name: &str) -> bool {
    // `--release` is a flag, and `Release` a configuration of .NET's.
    !name.starts_with('-') && name != "Release" && names_any(SPECIAL_WORDS, name)
}

/// The command's words, less a Python runner such as `uv run`. `None` if it cannot be run elsewhere.
pub fn words(command: &Command) -> Option<Vec<String>> {
    let mut typed = &command.typed[..];
    if let Some((_, rest)) = strip_listed(PYTHON_RUNNERS, typed) {
        let started = wrappers::after_flags(rest);
        if any_listed(
            "--directory --project --package",
            &rest[..rest.len() - started.len()],
        ) {
            return None;
        }
        typed = started;
    }
    let unwrapped = wrappers::unwrap(&command.words);
    if command.words.iter().any(|word| !is_literal(word)) || is_partial(&unwrapped) {
        return None;
    }
    if strip_listed("pre-commit run", &unwrapped).is_some() {
        let program = if any_listed("prek", typed) {
            "prek"
        } else {
            "pre-commit"
        };
        return Some([program, "run", "--all-files"].map(String::from).into());
    }
    let kept = typed.iter().filter(|word| !listed(DROPPED_FLAGS, word));
    Some(kept.cloned().collect())
}

/// `NAME=value`, unless the variable only makes sense in CI.
pub fn variable(name: &str, value: &str) -> Option<String> {
    let word = format!("{name}={}", shell_words::quote(value));
    let is_portable = is_literal(value) && !names_any(CI_VARIABLE_WORDS, name);
    (is_portable && assignment(&word).is_some()).then_some(word)
}

fn is_literal(word: &str) -> bool {
    let value = word.split_once('=').map_or(word, |(_, value)| value);
    !word.contains('$') && !value.starts_with(['/', '~', '+'])
}

fn is_partial(command: &[String]) -> bool {
    let has_narrowing_flag = NARROWING.iter().any(|(tools, flags)| {
        strip_listed(tools, command).is_some_and(|(_, arguments)| {
            let mut names = arguments.iter().filter_map(|word| word.split('=').next());
            names.any(|name| listed(flags, name))
        })
    });
    let names_go_packages =
        strip_listed("go test, go vet", command).is_some() && !any_listed("./...", command);
    let is_linter = strip_listed(
        "ruff, mypy, flake8, black, isort, eslint, prettier",
        command,
    )
    .is_some();
    let names_special_part = !is_linter && operands("-m", command).into_iter().any(is_special);
    has_narrowing_flag || names_go_packages || names_special_part
}
