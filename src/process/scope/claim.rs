//! The files by which live scopes state the limits that they want for the shared slice.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::engine::containment::Limits;

/// The ending of a claim's file, which names its format.
const CLAIM: &str = "v1";

/// A locked file that holds the limits which one scope wants. An unlocked file was left by a killed run.
#[derive(Debug)]
pub(super) struct Claim {
    path: PathBuf,
    _locked: File,
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

pub(super) fn write_claim(dir: &Path, unit: &str, limits: Limits) -> io::Result<Claim> {
    let path = dir.join(unit).with_extension(CLAIM);
    let mut file = File::create(&path)?;
    file.lock()?;
    file.write_all(&serde_json::to_vec(&limits)?)?;
    Ok(Claim {
        path,
        _locked: file,
    })
}

/// The strictest of these limits and of all live claims. Also clears away the claims of killed runs.
pub(super) fn strictest(dir: &Path, own: Limits) -> Limits {
    let live = |path: PathBuf| {
        let file = File::open(&path).ok()?;
        if file.try_lock().is_ok() {
            let _ = fs::remove_file(path);
            return None;
        }
        serde_json::from_reader(io::BufReader::new(file)).ok()
    };
    let paths = fs::read_dir(dir)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    paths
        .filter(|path| path.extension().is_some_and(|ending| ending == CLAIM))
        .filter_map(live)
        .fold(own, Limits::within)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strictest_live_claim_sets_each_limit() {
        let dir = tempfile::tempdir().unwrap();
        let limits = |memory_max, tasks_max| Limits {
            memory_max,
            memory_high: None,
            memory_swap_max: None,
            tasks_max,
        };
        let killed = dir.path().join("killed.v1");
        fs::write(
            &killed,
            serde_json::to_vec(&limits(Some(1), Some(1))).unwrap(),
        )
        .unwrap();
        let other = write_claim(dir.path(), "other.scope", limits(Some(500), None)).unwrap();
        let own = limits(Some(900), Some(64));
        assert_eq!(
            (strictest(dir.path(), own), killed.exists()),
            (limits(Some(500), Some(64)), false)
        );
        drop(other);
        assert_eq!(strictest(dir.path(), own), own);
    }
}
