//! Repository memory: a few lines of orientation, made from the base commit's file names without a
//! model. It is kept small on purpose, since more context makes reviews worse.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::engine::Sha;
use crate::git::Mirror;
use crate::store;
use crate::text::{clip, list};

/// What to work out again, rather than take from the cache.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refresh {
    #[default]
    Nothing,
    TestProfile,
    Everything,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Memory {
    commit: Sha,
    folders: BTreeMap<String, u64>,
    extensions: BTreeMap<String, u64>,
    test_commands: Vec<String>,
}

/// Brings the memory cached in `file` up to `base`, from the paths that changed since. `test_commands` is
/// awaited only if the cache will not do.
pub async fn load(
    mirror: &Mirror,
    base: &Sha,
    file: &Path,
    refresh: Refresh,
    test_commands: impl Future<Output = Result<Vec<String>>>,
) -> Result<String> {
    let cached: Option<Memory> = if refresh == Refresh::Everything {
        None
    } else {
        store::read_json(file).ok().flatten()
    };
    let mut memory = match cached {
        Some(memory) if memory.commit == *base && refresh == Refresh::Nothing => {
            return Ok(memory.text());
        }
        Some(mut memory) if mirror.has(&memory.commit).await? => {
            for (path, status) in mirror.changed_paths(&memory.commit, base).await? {
                memory.tally(&path, i64::from(status == "A") - i64::from(status == "D"));
            }
            memory
        }
        _ => {
            let mut memory = Memory::default();
            for path in mirror.paths(base).await? {
                memory.tally(&path, 1);
            }
            memory
        }
    };
    memory.test_commands = test_commands.await?;
    memory.commit = base.clone();
    store::write_json(file, &memory)?;
    Ok(memory.text())
}

impl Memory {
    fn tally(&mut self, path: &str, change: i64) {
        let folder = path.split_once('/').map(|(folder, _)| format!("{folder}/"));
        let extension = Path::new(path)
            .extension()
            .map(|extension| format!(".{}", extension.display()));
        for (counts, key) in [
            (&mut self.folders, folder),
            (&mut self.extensions, extension),
        ] {
            let Some(key) = key else { continue };
            match counts.get(&key).unwrap_or(&0).saturating_add_signed(change) {
                0 => counts.remove(&key),
                count => counts.insert(key, count),
            };
        }
    }

    fn text(&self) -> String {
        let largest = |counts: &BTreeMap<String, u64>, most: usize| {
            let mut counts: Vec<_> = counts.iter().collect();
            counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
            list(
                counts
                    .iter()
                    .take(most)
                    .map(|(name, count)| format!("{} {count}", clip(name, 40))),
            )
        };
        let lines = [
            ("Files by type", largest(&self.extensions, 5)),
            ("Files by folder", largest(&self.folders, 10)),
            ("Tests probably run with", list(&self.test_commands)),
        ];
        lines
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(label, text)| format!("{label}: {text}\n"))
            .collect()
    }
}
