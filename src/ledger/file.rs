//! The local ledger: one record on each line of a file.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::{History, Link};
use crate::engine::{Damage, RecordId};
use crate::store;
use crate::text::{pattern, sha256};

pub fn read(path: &Path) -> Result<History> {
    let bytes = store::read(path)?.unwrap_or_default();
    let mut history = History::default();
    let mut predecessors = Vec::new();
    let mut excused = Vec::new();
    for (number, line) in (1..)
        .zip(whole_lines(&bytes).split(|byte| *byte == b'\n'))
        .filter(|(_, line)| !line.trim_ascii().is_empty())
    {
        let place = format!("{}:{number}", path.display());
        let parsed = serde_json::from_slice::<Value>(line)
            .map_err(|_| "it is not JSON".to_owned())
            .and_then(|value| Link::parse(&value));
        match parsed {
            Ok(link) => {
                predecessors.extend(link.predecessors(&place));
                history.push(link);
            }
            Err(problem) => {
                let text = String::from_utf8_lossy(line);
                if let Some(found) = pattern!(r#""id":"([0-9a-f]{16})""#).captures(&text) {
                    excused.push(RecordId::new(&found[1]));
                }
                history.damage.push(Damage {
                    key: format!("line-{}", &sha256(line)[..16]),
                    place,
                    problem,
                });
            }
        }
    }
    history.check_chain(predecessors, |predecessor| {
        excused.contains(&predecessor.id)
    });
    Ok(history)
}

/// The caller holds the run's lock.
pub fn append(path: &Path, link: &Link) -> Result<()> {
    let bytes = store::read(path)?.unwrap_or_default();
    let kept = whole_lines(&bytes);
    let separator = if kept.is_empty() || kept.ends_with(b"\n") {
        ""
    } else {
        "\n"
    };
    let line = format!("{separator}{}\n", serde_json::to_string(link)?);
    let write = || -> io::Result<()> {
        let file = File::options()
            .create(true)
            .truncate(false)
            .write(true)
            .open(path)?;
        file.set_len(kept.len() as u64)?;
        file.write_all_at(line.as_bytes(), kept.len() as u64)?;
        file.sync_all()
    };
    write().with_context(|| format!("cannot append to {}", path.display()))
}

/// A last line that a kill cut short is no damage: its record is still in the outbox.
fn whole_lines(bytes: &[u8]) -> &[u8] {
    let end = memchr::memrchr(b'\n', bytes).map_or(0, |newline| newline + 1);
    if serde_json::from_slice::<Value>(&bytes[end..]).is_ok() {
        bytes
    } else {
        &bytes[..end]
    }
}
