//! Makes sure that a seat's script is the base's copy, and never the change's.

use super::Session;
use crate::config::Settings;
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

    pub fn require_for(&self, seat: &Seat) -> Result<()> {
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
    let is_interpreter = |word: &str| {
        pattern!(r"(^|/)(env|(ba|z|da)?sh|python[0-9.]*|node|deno|bun|tsx|npx|ruby|perl|php|uv|go)$|^run$")
            .is_match(word)
    };
    let position = command.iter().position(|word| {
        !is_interpreter(word) && (!word.starts_with('-') || ["-c", "-e", "-m"].contains(&word.as_str()))
    })?;
    let word = &command[position];
    let is_path = word.contains('/') || (position > 0 && Path::new(word).extension().is_some());
    (is_path && !word.starts_with(['/', '-', '@']) && !word.contains([':', '='])).then_some(position)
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
            ("uv run tools/review.py", Some(2)),
            ("/opt/review src/a.py", None),
            ("shellcheck run.sh", None),
            ("python3 -m review.main", None),
        ] {
            assert_eq!(script_position(&shell_words::split(command).unwrap()), position, "{command}");
        }
    }
}
