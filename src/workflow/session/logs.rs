//! Where a run's prompts and replies are kept.

use std::path::PathBuf;

use anyhow::Result;

use super::Session;
use crate::store::{self, Journal};
use crate::workflow::env::command::Intent;

/// `log-folders.json`: the run's folders under a `log_dir`, which other runs share.
const ELSEWHERE: &str = "log-folders";

/// The folder for this invocation's logs. It is made when the first is written.
pub fn new_folder(session: &Session) -> Result<PathBuf> {
    let journal = &session.common().journal;
    let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
    let name = format!("{time}-{}", std::process::id());
    let Some(dir) = &session.settings().log_dir else {
        return Ok(journal.logs().join(name));
    };
    let folder = std::path::absolute(dir)?.join(name);
    if session.intent() == Intent::Write {
        let mut known: Vec<PathBuf> = journal.read(ELSEWHERE)?.unwrap_or_default();
        known.retain(|earlier| earlier.exists() && *earlier != folder);
        known.push(folder.clone());
        journal.write(ELSEWHERE, &known)?;
    }
    Ok(folder)
}

/// The folders of all the run's invocations, oldest first.
pub fn folders(journal: &Journal) -> Result<Vec<PathBuf>> {
    let mut folders: Vec<PathBuf> = journal.read(ELSEWHERE)?.unwrap_or_default();
    folders.extend(store::entries(&journal.logs()));
    folders.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
    Ok(folders)
}
