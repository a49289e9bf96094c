//! All that is checked and gathered before any agent is paid.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use futures_util::future::try_join_all;
use tokio::sync::Semaphore;

use super::scope::Patterns;
use super::workshop::Workshop;
use super::{Purpose, Session};
use crate::config::{FILE_NAME, Settings};
use crate::engine::{Mode, Policy, Standing};
use crate::error::failure;
use crate::gate;
use crate::git::{Pool, Slot};
use crate::prompt::{Context, Guideline, memory};
use crate::seat::{Agent, Desk, Roster, Seat, probe};
use crate::text::{clip, decode_file, list, pattern};

const GUIDELINES: [&str; 3] = ["REVIEW.md", "AGENTS.md", "CLAUDE.md"];

/// The settings, with every agent's script pointed at the base's copy.
pub(super) struct Scripts {
    pub settings: Settings,
    /// Each agent's script, as a path in the repository.
    paths: BTreeMap<String, String>,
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

    fn require_for(&self, seat: &Seat) -> Result<()> {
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

/// The seats that this mode will call.
fn working_seats(roster: &Roster, mode: Mode) -> Vec<&Seat> {
    let mut seats: Vec<&Seat> = roster.repairer.iter().collect();
    seats.extend(roster.reviewers.iter().filter(|_| mode != Mode::Fix));
    seats.extend(roster.coder.iter().filter(|_| mode != Mode::Review));
    seats.extend(roster.arbiter.iter().filter(|_| mode.fixes()));
    seats
}

pub(super) async fn prepare(
    session: &mut Session,
    purpose: &Purpose,
    roster: &Roster,
    scripts: &Scripts,
    policy: &Policy,
) -> Result<Workshop> {
    let untrusted = session.target.is_untrusted(&session.subject.head, &session.state);
    let mode = if untrusted && policy.mode.fixes() { Mode::Review } else { policy.mode };
    require_something_to_read(session, &session.standing(policy)).await?;
    let identity = session.target.require_writable(mode).await?;
    let seats = working_seats(roster, mode);
    for seat in &seats {
        scripts.require_for(seat)?;
        seat.require_installed()?;
    }
    try_join_all(seats.iter().map(|seat| probe::require_version(seat))).await?;
    // A step reports such a gate in its result instead.
    if let Some(command) = session.settings().test_command.as_ref().filter(|_| !purpose.is_step && !untrusted) {
        gate::require_startable(command).await?;
        let folder = policy.test_workdir.clone().unwrap_or_default();
        let needed =
            gate::script(command).map_or(folder.clone(), |script| folder.join(script)).to_string_lossy().into_owned();
        if !session.state.has_run(command) && !session.site().mirror.has_path(&session.subject.head, &needed).await? {
            let hint = "correct --test-command or --test-workdir; tests run in a checkout of the commit, without your untracked files";
            return Err(failure(format!("the test command cannot start: the commit has no {needed}"), hint));
        }
    }

    let mut notes: Vec<String> = seats.iter().filter_map(|seat| probe::billing_note(seat)).collect();
    let change = session.scope.change(&session.subject).await?;
    let mut from_base = vec![FILE_NAME];
    from_base.extend(GUIDELINES.into_iter().chain(scripts.paths.values().map(String::as_str)));
    from_base.retain(|path| change.files.iter().any(|file| file.path == *path || file.old_path() == *path));
    notes.extend(
        (!from_base.is_empty())
            .then(|| format!("the change edits {}; this run uses the base's version", list(from_base))),
    );
    notes.extend(
        (roster.is_same_vendor() && mode != Mode::Review)
            .then(|| "same-vendor run: the coder's vendor also reviews, in a fresh context".into()),
    );
    notes
        .extend((untrusted && policy.verify_findings).then(|| "findings are not verified on an untrusted fork".into()));
    notes.extend(
        (untrusted && seats.iter().any(|seat| seat.agent == Agent::Antigravity))
            .then(|| "agy has no read-only mode that holds, and this head is from a fork".into()),
    );
    let (context, generated) = tokio::try_join!(context(session, purpose), generated_patterns(session))?;
    notes.into_iter().for_each(|note| session.note(note));

    let (site, settings) = (session.site(), session.site().settings.clone());
    let logs = settings.log_dir.as_ref().map_or_else(|| Ok(site.journal.logs()), std::path::absolute)?;
    let desk = Desk {
        secrets: session.secrets(),
        journal: site.journal.clone(),
        emit: session.setup.emit.clone(),
        logs: logs.join(format!("{}-{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"), std::process::id())),
        repairer: roster.repairer.clone(),
        folders_made: 0.into(),
        settings: settings.clone(),
    };
    let jobs =
        Semaphore::new(settings.jobs.map_or(roster.reviewers.len().max(4), usize::from).min(Semaphore::MAX_PERMITS));
    Ok(Workshop { desk, mirror: site.mirror.clone(), scope: session.scope.clone(), generated, context, identity, jobs })
}

async fn require_something_to_read(session: &Session, standing: &Standing<'_>) -> Result<()> {
    let change = session.scope.change(&session.subject).await?;
    // A fix may take the whole change back, and the open items still need their rulings.
    if change.files.iter().any(|file| !session.scope.excludes(file))
        || (standing.policy.mode.fixes() && !standing.open_items().is_empty())
    {
        return Ok(());
    }
    Err(match change.files.len() {
        0 => failure(
            format!("there is nothing to review: {} does not differ from its base", session.site().name),
            "make a change first, or name an earlier base",
        ),
        _ => failure(
            "there is nothing to review: every changed file is excluded",
            "narrow --exclude, or `exclude` in the settings",
        ),
    })
}

async fn context(session: &Session, purpose: &Purpose) -> Result<Context> {
    let site = session.site();
    let room = site.settings.prompt_budget / 16;
    let read = try_join_all(GUIDELINES.map(|name| site.mirror.file(&site.base_tip, name)));
    let remember = async {
        let folder = site.mirror.home().file_name().unwrap_or_default();
        let file = site
            .settings
            .agent_memory_dir
            .as_ref()
            .map_or_else(|| site.mirror.home().to_owned(), |dir| dir.join(folder))
            .join("memory.json");
        if site.settings.agent_memory {
            memory::recall(&site.mirror, &site.base_tip, &file, purpose.refresh).await.map(Some)
        } else {
            Ok(None)
        }
    };
    let (files, task, memory) = tokio::join!(read, session.target.task(), remember);
    let mut guidelines: Vec<Guideline> = Vec::new();
    for (name, bytes) in GUIDELINES.into_iter().zip(files?) {
        let text = clip(decode_file(&bytes.unwrap_or_default()).trim(), room);
        // One is often a link to another, an import of it or a copy.
        if !text.is_empty()
            && !GUIDELINES.contains(&text.trim_start_matches(['@', '.', '/']))
            && guidelines.iter().all(|other| other.text != text)
        {
            guidelines.push(Guideline { name, text });
        }
    }
    let memory = memory
        .inspect_err(|error| session.setup.note(format!("going on without repository memory: {error:#}")))
        .ok()
        .flatten();
    Ok(Context {
        guidelines,
        memory,
        task: task?.map(|task| clip(&task, room)),
        instructions: site.settings.instructions.clone(),
    })
}

/// From the base, so that a change cannot mark its own files.
async fn generated_patterns(session: &Session) -> Result<Patterns> {
    let site = session.site();
    let attributes = decode_file(&site.mirror.file(&site.base_tip, ".gitattributes").await?.unwrap_or_default());
    let pattern_of = |line: &str| {
        let mut words = line.split_whitespace();
        let pattern = words.next().filter(|pattern| !pattern.starts_with('#'))?.to_owned();
        let is_valid = Patterns::new(std::slice::from_ref(&pattern)).is_ok();
        (is_valid && words.any(|word| word == "linguist-generated" || word == "linguist-generated=true"))
            .then_some(pattern)
    };
    Patterns::new(
        &attributes
            .lines()
            .filter(|line| line.contains("linguist-generated"))
            .filter_map(pattern_of)
            .collect::<Vec<_>>(),
    )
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
