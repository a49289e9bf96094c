//! The host's seat: a request is a folder, and the answer is a file that is handed in later.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::request::{Request, SavedRequest};
use crate::engine::Call;
use crate::error::failure;
use crate::store::Journal;
use crate::text::shell_quote;
use crate::{prompt, store};

pub const REPLY_FILE: &str = "host-review.md";
const TURN_FILE: &str = "turn.json";
const NEXT_FILE: &str = "next.json";
/// `host.json`: the folders that the last run left unanswered.
const WAITING: &str = "host";

pub struct HostRequest {
    pub dir: PathBuf,
    pub saved: SavedRequest,
}

impl HostRequest {
    /// `None` if the folder is not one of ours.
    pub fn at(dir: &Path) -> Result<Option<Self>> {
        Ok(store::read_json(&dir.join(TURN_FILE))?.map(|saved| Self {
            dir: dir.to_owned(),
            saved,
        }))
    }

    /// Leaves the answer for the run that asked, which takes it only if its inputs are the same.
    pub fn hand_in(&self, text: String) -> Result<()> {
        self.require_open()?;
        self.saved.submit(text)?;
        close(&self.saved.journal(), &self.saved.key)
    }

    pub fn require_open(&self) -> Result<()> {
        if waiting(&self.saved.journal())
            .iter()
            .any(|open| open.saved.key == self.saved.key)
        {
            return Ok(());
        }
        let message =
            "this request has been answered or overtaken, and what is recorded is never replaced";
        Err(failure(
            message,
            "run the command that made it again, to see what is due now",
        ))
    }

    /// Names the command that will collect the answer, where handing it in does not.
    pub fn continue_with(&self, command: &str) -> Result<()> {
        store::write_json(&self.dir.join(NEXT_FILE), &command)
    }

    pub fn continuation(&self) -> Result<Option<String>> {
        store::read_json(&self.dir.join(NEXT_FILE))
    }

    /// The command line that hands in the answer.
    pub fn command(&self) -> String {
        format!(
            "agent-loop complete-host-review --dir {}",
            shell_quote(&self.dir.to_string_lossy())
        )
    }
}

/// Takes the request with this key, if there is one, off the list of waiting requests.
pub fn close(journal: &Journal, key: &str) -> Result<()> {
    let mut requests = waiting(journal);
    let count_before = requests.len();
    requests.retain(|request| request.saved.key != key);
    if requests.len() == count_before {
        return Ok(());
    }
    let dirs: Vec<PathBuf> = requests.into_iter().map(|request| request.dir).collect();
    journal.write(WAITING, &dirs)
}

/// Writes the request's folder. Asking again finds the same folder, and leaves a begun answer alone.
pub(super) fn ask(journal: &Journal, request: &Request, call: Call, workdir: &Path) -> Result<()> {
    let dir = journal.requests().join(format!(
        "{}-{}-{}",
        request.kind.as_str().replace('_', "-"),
        request.round,
        request.key
    ));
    let asked = HostRequest {
        dir,
        saved: SavedRequest::new(journal, request, call),
    };
    let dir = &asked.dir;
    let mut description = request.description();
    description["workdir"] = workdir.to_string_lossy().into();
    description["reply_file"] = dir.join(REPLY_FILE).to_string_lossy().into();
    let names: Vec<&str> = request.attachments.iter().map(|(name, _)| *name).collect();
    let prompt = prompt::for_host(
        &request.prompt,
        request.role,
        &dir.join(REPLY_FILE),
        &names,
        &asked.command(),
    )?;
    store::write(&dir.join("prompt.md"), prompt)?;
    store::write(
        &dir.join("schema.json"),
        format!("{:#}\n", description["schema"]),
    )?;
    store::write(&dir.join("request.json"), format!("{description:#}\n"))?;
    for (name, text) in &request.attachments {
        store::write(&dir.join(name), text)?;
    }
    store::write_json(&dir.join(TURN_FILE), &asked.saved)?;

    let is_current = |other: &HostRequest| {
        let theirs = &other.saved;
        let ours = &asked.saved;
        theirs.key != ours.key
            && theirs.round == ours.round
            && theirs.head == ours.head
            && theirs.role == ours.role
            && theirs.call.seat != ours.call.seat
    };
    let mut dirs: Vec<PathBuf> = waiting(journal)
        .into_iter()
        .filter(is_current)
        .map(|other| other.dir)
        .collect();
    dirs.push(dir.clone());
    journal.write(WAITING, &dirs)
}

/// The requests that were last made, and not answered. Their inputs may have moved since.
pub fn waiting(journal: &Journal) -> Vec<HostRequest> {
    let dirs: Vec<PathBuf> = journal.read(WAITING).ok().flatten().unwrap_or_default();
    dirs.iter()
        .filter_map(|dir| HostRequest::at(dir).ok()?)
        .collect()
}
