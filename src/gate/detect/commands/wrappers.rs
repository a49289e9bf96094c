//! Programs that only start another program.

use super::shell::assignment;
use crate::gate::detect::words::{listed, strip_listed};
use crate::gate::manifests::file_name;
use crate::text::pattern;

/// These choose the Python environment of what they start.
pub const PYTHON_RUNNERS: &str =
    "uv run, uv tool run, uvx, poetry run, pdm run, pipenv run, pipx run";
const OTHERS: &str = "npx, bunx, bun x, npm exec, pnpm exec, pnpm dlx, yarn exec, yarn dlx, \
    bundle exec, composer exec, python -m, coverage run, env, cross-env, dotenv, time, exec, nice, \
    xargs, nyc, c8, if, then, elif, else, do, while, until, !, {";
const FLAGS_WITH_VALUES: &str = "--group --only-group --no-group --extra --with --with-requirements \
    --python -p --package --from --spec --resolution --source --include --omit --rcfile --exclude \
    --reporter -r -x -e -n -I --lines --branches --functions --statements --require -W -X";
/// Package managers put programs here. They are known by their names.
const PROGRAM_FOLDERS: &str = "vendor/bin/ node_modules/.bin/ .venv/bin/";

/// The command that is left once assignments, keywords and wrappers are taken off, with its program
/// under its usual name.
pub fn unwrap(command: &[String]) -> Vec<String> {
    let mut words = command.to_vec();
    loop {
        let assignments = words.iter().take_while(|word| assignment(word).is_some());
        words.drain(..assignments.count());
        let Some(program) = words.first_mut() else {
            return words;
        };
        *program = usual_name(program).to_owned();
        if words[0] == "python" {
            let flags = words.len() - 1 - after_flags(&words[1..]).len();
            if words[flags] == "-m" {
                words.drain(1..flags);
            }
        }
        let wrapper = strip_listed(PYTHON_RUNNERS, &words).or(strip_listed(OTHERS, &words));
        match wrapper {
            Some((_, rest)) => words = after_flags(rest).to_vec(),
            None if words[0] == "php" && words.get(1).is_some_and(|next| is_installed(next)) => {
                words.remove(0);
            }
            None => return words,
        }
    }
}

/// What follows a wrapper's own flags.
pub fn after_flags(mut words: &[String]) -> &[String] {
    while let [flag, rest @ ..] = words
        && flag.starts_with('-')
    {
        words = match rest {
            [_, rest @ ..] if listed(FLAGS_WITH_VALUES, flag) => rest,
            _ => rest,
        };
    }
    words
}

fn is_installed(path: &str) -> bool {
    PROGRAM_FOLDERS
        .split(' ')
        .any(|folder| path.contains(folder))
}

fn usual_name(program: &str) -> &str {
    let name = file_name(program);
    match name {
        "mvnw" => "mvn",
        "gradlew" => "gradle",
        "rake" | "rspec" | "rubocop" | "rails" | "phpunit" => name,
        _ if name != program && !is_installed(program) => program,
        "py.test" => "pytest",
        "pip3" => "pip",
        "gmake" => "make",
        "prek" | "pre_commit" => "pre-commit",
        _ if pattern!(r"^python[0-9.]*$").is_match(name) => "python",
        _ => name,
    }
}
