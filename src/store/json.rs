//! JSON files that carry a format version.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{read, write_atomically};
use crate::error::failure;

/// The version of every JSON file written through [`write_json`].
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    data: T,
}

fn encode(data: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&Versioned {
        version: FORMAT_VERSION,
        data,
    })
}

pub fn write_json(path: &Path, data: &impl Serialize) -> Result<()> {
    write_atomically(path, &encode(data)?)
}

/// Like [`write_json`], but does not wait for the disk. For a copy of data that is kept elsewhere.
/// Readers still never see half a file.
pub fn publish_json(path: &Path, data: &impl Serialize) -> Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(&encode(data)?)?;
    file.persist(path)
        .map(drop)
        .with_context(|| format!("cannot write {}", path.display()))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = read(path)? else {
        return Ok(None);
    };
    let damaged = |error| {
        failure(
            format!("{} is damaged: {error}", path.display()),
            "delete that file and run again; it holds no verdict",
        )
    };
    let file: Versioned<serde_json::Value> = serde_json::from_slice(&bytes).map_err(damaged)?;
    if file.version > FORMAT_VERSION {
        return Err(failure(
            format!("{} was written by a newer agent-loop", path.display()),
            "upgrade agent-loop",
        ));
    }
    serde_json::from_value(file.data).map_err(damaged)
}
