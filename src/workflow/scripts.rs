//! Makes sure that a seat's script is the base's copy, and never the change's.

use super::Session;
use crate::config::Settings;
use crate::engine::diff::Diff;
use crate::error::failure;
use crate::git::{Pool, Slot};
use crate::seat::Seat;
use crate::text::pattern;
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::Path;

/// The settings, with every agent's script pointed at the base's copy.
pub(super) struct Scripts {
    pub settings: Settings,
    /// Each agent's script, as a path in the repository.
    pub paths: BTreeMap<String, String>,
    /// Agents whose script is only in the change under review.
    refused: Vec<String>,
    _base: Option<Slot>,
}

impl Scripts {
    pub async fn resolve(session: &Session) -> Result<Self> {
        let site = session.site();
        let mut scripts = Self {
            settings: Settings::clone(&site.settings),
            paths: BTreeMap::new(),
            refused: Vec::new(),
            _base: None,
        };
        for (agent, own) in &mut scripts.settings.agents {
            let Some(position) = script_position(&own.command) else { continue };
            let path = own.command[position].trim_start_matches("./").to_owned();
            let mut own_copy = None;
            if let Some(repository) =
                site.repository.as_ref().filter(|repository| repository.root().join(&path).is_file())
                && !repository.tracks(&path).await?
            {
                own_copy = Some(repository.root().to_owned());
            }
            let root = if site.mirror.file(&site.base_tip, &path).await?.is_some() {
                let slot = match scripts._base.take() {
                    Some(slot) => slot,
                    None => Pool::for_scripts(site.mirror.home()).take(&site.mirror, &site.base_tip, &[]).await?,
                };
                scripts._base.insert(slot).checkout.path().to_owned()
            } else if let Some(root) = own_copy {
                root
            } else {
                // Under the mirror there is no such file, so nothing runs even if this seat is probed.
                scripts.refused.push(agent.clone());
                site.mirror.path().to_owned()
            };
            own.command[position] = root.join(&path).to_string_lossy().into_owned();
            scripts.paths.insert(agent.clone(), path);
        }
        Ok(scripts)
    }

    pub fn require_for(&self, seat: &Seat, change: &Diff) -> Result<()> {
        if let Some(path) = changed_code(&seat.settings.command, change) {
            let hint = "name the script itself in `command`, as in [\"python3\", \"review.py\"], so that the base's copy is run";
            return Err(failure(format!("{}'s command would run {path} as the change has it", seat.name), hint));
        }
        match self.paths.get(&seat.spec.agent).filter(|_| self.refused.contains(&seat.spec.agent)) {
            Some(path) => Err(failure(
                format!("{}'s script {path} is not on the base branch", seat.name),
                "merge it first, or give its absolute path: a change may not bring its own reviewer",
            )),
            None => Ok(()),
        }
    }
}

/// Which word of a command is a script given by a relative path: the program, or an interpreter's
/// first operand.
pub(super) fn script_position(command: &[String]) -> Option<usize> {
    let is_relative =
        |position: &usize| !command[*position].starts_with(['/', '@']) && !command[*position].contains([':', '=']);
    let interpreter = pattern!(r"(^|/)((ba|z|da)?sh|python[0-9.]*|node|tsx|ruby|perl|php)$");
    let launcher = pattern!(r"(^|/)(env|timeout|nice|npx|uv|go|deno|bun)$");
    let is_path = |position: &usize| {
        command[*position].contains('/')
            || Path::new(&command[*position])
                .extension()
                .is_some_and(|it| it.as_encoded_bytes().iter().all(u8::is_ascii_alphabetic))
    };
    if command.first()?.contains('/') && is_relative(&0) {
        return Some(0);
    }
    let Some(start) = command.iter().position(|word| interpreter.is_match(word)) else {
        return (1..command.len()).filter(|_| launcher.is_match(&command[0])).filter(is_relative).find(is_path);
    };
    let is_shell = command[start].ends_with("sh");
    let mut words = command.iter().enumerate().skip(start + 1);
    while let Some((position, word)) = words.next() {
        // Shells take several letters in one option; others attach a value.
        let letters =
            word.strip_prefix('-').filter(|letters| !letters.starts_with('-') && (is_shell || letters.len() == 1));
        match letters.and_then(|letters| letters.chars().last()) {
            // What follows is code or a module's name.
            Some('c') => return None,
            Some('e' | 'm') if !is_shell => return None,
            // What follows is this option's value.
            Some('o' | 'W' | 'X' | 'r') => drop(words.next()),
            _ if word.starts_with('-') => {}
            _ => return Some(position).filter(is_relative),
        }
    }
    None
}

/// A changed file that the command runs as a module, or from a string of code. Neither can be
/// pointed at the base's copy.
fn changed_code<'a>(command: &[String], change: &'a Diff) -> Option<&'a str> {
    let runs = |path: &str| {
        command.windows(2).any(|pair| match pair[0].as_str() {
            "-m" => {
                path.strip_prefix(&pair[1].replace('.', "/")).is_some_and(|rest| rest == ".py" || rest.starts_with('/'))
            }
            option if option.starts_with('-') && option.ends_with('c') => {
                let commands = pair[1].split([';', '&', '|', '\n']).filter_map(|part| shell_words::split(part).ok());
                commands
                    .into_iter()
                    .any(|words| script_position(&words).is_some_and(|it| words[it].trim_start_matches("./") == path))
            }
            _ => false,
        })
    };
    change.files.iter().map(|file| file.path.as_str()).find(|path| runs(path))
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
        ] {
            assert_eq!(script_position(&shell_words::split(command).unwrap()), position, "{command}");
        }
    }
}
