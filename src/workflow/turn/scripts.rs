//! Makes sure that a seat's script is the base's copy, and never the change's.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::config::Settings;
use crate::engine::diff::Diff;
use crate::error::failure;
use crate::git::{Pool, Slot};
use crate::seat::Seat;
use crate::text::pattern;
use crate::workflow::session::Session;

/// The settings, with every agent's script pointed at the base's copy.
pub struct Scripts {
    pub settings: Settings,
    /// Each agent's script, as a path in the repository.
    pub paths: BTreeMap<String, String>,
    /// Agents whose script is only in the change under review.
    refused: Vec<String>,
    /// The checkout of the base that the scripts lie in, held for as long as they may be run.
    base_checkout: Option<Slot>,
}

impl Scripts {
    pub async fn resolve(session: &Session) -> Result<Self> {
        let common = session.common();
        let mut scripts = Self {
            settings: Settings::clone(&common.settings),
            paths: BTreeMap::new(),
            refused: Vec::new(),
            base_checkout: None,
        };
        for (agent, own) in &mut scripts.settings.agents {
            let words = own.program_words_mut();
            let Some(position) = script_position(words) else {
                continue;
            };
            let path = words[position].trim_start_matches("./").to_owned();
            let root = if common.mirror.file(&common.base_tip, &path).await?.is_some() {
                let slot = match scripts.base_checkout.take() {
                    Some(slot) => slot,
                    None => {
                        Pool::for_scripts(common.mirror.home())
                            .take(&common.mirror, &common.base_tip, &[])
                            .await?
                    }
                };
                scripts
                    .base_checkout
                    .insert(slot)
                    .checkout
                    .path()
                    .to_owned()
            } else if let Some(repository) = &common.repository
                && session.target().trusts_untracked_files()
                && repository.root().join(&path).is_file()
                && !repository.tracks(&path).await?
            {
                repository.root().to_owned()
            } else {
                // The mirror has no such file, so nothing runs even if this seat is probed.
                scripts.refused.push(agent.clone());
                common.mirror.path().to_owned()
            };
            words[position] = root.join(&path).to_string_lossy().into_owned();
            scripts.paths.insert(agent.clone(), path);
        }
        Ok(scripts)
    }

    /// Outside a repository no script can be run, so each is pointed at a path that does not exist.
    pub fn without_base(settings: &Settings) -> Self {
        let mut settings = settings.clone();
        for own in settings.agents.values_mut() {
            let words = own.program_words_mut();
            if let Some(position) = script_position(words) {
                words[position].insert_str(0, "/dev/null/");
            }
        }
        Self {
            settings,
            paths: BTreeMap::new(),
            refused: Vec::new(),
            base_checkout: None,
        }
    }

    pub fn require_for(&self, seat: &Seat, change: &Diff) -> Result<()> {
        if let Some(path) = changed_code(&seat.settings.command, change) {
            let hint = "name the script itself in `command`, as in [\"python3\", \"review.py\"], so that the base's copy is run";
            return Err(failure(
                format!(
                    "{}'s command would run {path} as the change has it",
                    seat.name
                ),
                hint,
            ));
        }
        match self.paths.get(&seat.spec.agent) {
            Some(path) if self.refused.contains(&seat.spec.agent) => Err(failure(
                format!("{}'s script {path} is not on the base branch", seat.name),
                "merge it first, or give its absolute path: a change may not bring its own reviewer",
            )),
            _ => Ok(()),
        }
    }
}

/// Which word of a command is a script given by a relative path: the program, or an interpreter's
/// first operand.
pub fn script_position(command: &[String]) -> Option<usize> {
    let is_relative = |position: &usize| {
        !command[*position].starts_with(['/', '@']) && !command[*position].contains([':', '='])
    };
    let interpreter = pattern!(r"(^|/)((ba|z|da)?sh|python[0-9.]*|node|tsx|ruby|perl|php)$");
    let launcher = pattern!(r"(^|/)(env|timeout|nice|npx|uv|go|deno|bun)$");
    let is_path = |position: &usize| {
        command[*position].contains('/')
            || Path::new(&command[*position])
                .extension()
                .is_some_and(|extension| {
                    extension
                        .as_encoded_bytes()
                        .iter()
                        .all(u8::is_ascii_alphabetic)
                })
    };
    if command.first()?.contains('/') && is_relative(&0) {
        return Some(0);
    }
    let Some(start) = command.iter().position(|word| interpreter.is_match(word)) else {
        if !launcher.is_match(&command[0]) {
            return None;
        }
        return (1..command.len()).filter(is_relative).find(is_path);
    };
    let mut words = command.iter().enumerate().skip(start + 1);
    while let Some((position, word)) = words.next() {
        match option_with_value(&command[start], word) {
            // What follows is code or a module's name.
            Some(('c' | 'e' | 'm', _)) => return None,
            Some((_, "")) => {
                words.next();
            }
            _ if word.starts_with('-') => {}
            _ => return Some(position).filter(is_relative),
        }
    }
    None
}

/// Finds the short option in `word` that takes a value. Returns its letter, and the value if it is in the same
/// word.
fn option_with_value<'a>(interpreter: &str, word: &'a str) -> Option<(char, &'a str)> {
    let letters = word
        .strip_prefix('-')
        .filter(|letters| !letters.starts_with('-'))?;
    if interpreter.ends_with("sh") {
        // A shell takes the value from the next word, wherever the letter stands.
        return ['c', 'o']
            .into_iter()
            .find(|letter| letters.contains(*letter))
            .map(|letter| (letter, ""));
    }
    let with_value = if pattern!(r"python[0-9.]*$").is_match(interpreter) {
        "cmWX"
    } else {
        "cemrIM"
    };
    let (at, letter) = letters
        .char_indices()
        .find(|(_, letter)| with_value.contains(*letter))?;
    Some((letter, &letters[at + 1..]))
}

/// A changed file that the command runs as a module, or from a string of code. Neither can be
/// pointed at the base's copy.
fn changed_code<'a>(command: &[String], change: &'a Diff) -> Option<&'a str> {
    change
        .files
        .iter()
        .map(|file| file.path.as_str())
        .find(|path| runs_indirectly(command, path))
}

fn runs_indirectly(command: &[String], path: &str) -> bool {
    let is_module = |name: &str| {
        path.strip_prefix(&name.replace('.', "/"))
            .is_some_and(|rest| rest == ".py" || rest.starts_with('/'))
    };
    let is_run_by = |code: &str| {
        code.split([';', '&', '|', '\n'])
            .filter_map(|part| shell_words::split(part).ok())
            .any(|words| {
                script_position(&words)
                    .is_some_and(|position| words[position].trim_start_matches("./") == path)
            })
    };
    command.iter().enumerate().any(|(position, word)| {
        let next = command.get(position + 1).map_or("", String::as_str);
        match (
            option_with_value("python", word),
            option_with_value("sh", word),
        ) {
            (Some(('m', "")), _) => is_module(next),
            (Some(('m', attached)), _) => is_module(attached),
            (_, Some(('c', _))) => is_run_by(next),
            _ => false,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_told_from_an_argument() {
        for (command, position) in [
            ("./scripts/review.sh --all", Some(0)),
            ("python3 -u review.py", Some(2)),
            ("/usr/bin/env bash tools/lint", Some(2)),
            ("bash -e scripts/r.sh", Some(2)),
            ("env A=1 bash -euo pipefail review", Some(5)),
            ("sh -ec './x.sh'", None),
            ("timeout 1.5 env -u A PY3=1 python3 -Wignore r.py", Some(8)),
            ("timeout 1.5 ./r.sh", Some(2)),
            ("uv run tools/review.py", Some(2)),
            ("/opt/review src/a.py", None),
            ("shellcheck run.sh", None),
            ("python3 -m review.main", None),
            ("python3 -Bm review.main", None),
            ("python3 -mreview.main log", None),
            ("python3 -IW ignore r.py", Some(3)),
            ("bash -ce ./x.sh", None),
            ("perl -Mautodie -I lib r.pl", Some(4)),
            ("perl -we exit", None),
        ] {
            assert_eq!(
                script_position(&shell_words::split(command).unwrap()),
                position,
                "{command}"
            );
        }
    }

    #[test]
    fn a_module_or_a_string_of_code_is_seen_however_its_option_is_spelled() {
        for (command, path, runs) in [
            ("python3 -m review.main", "review/main.py", true),
            ("python3 -Bm review", "review/__main__.py", true),
            ("python3 -mreview", "review.py", true),
            ("python3 -Bm review", "reviewed.py", false),
            ("bash -ec 'cd . && ./x.sh'", "x.sh", true),
            ("bash -ce ./x.sh", "x.sh", true),
            ("sh -c 'cat x.sh'", "x.sh", false),
        ] {
            assert_eq!(
                runs_indirectly(&shell_words::split(command).unwrap(), path),
                runs,
                "{command}"
            );
        }
    }
}
