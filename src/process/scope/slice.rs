//! The slice that all of a user's runs share. Its limits are the strictest that any live scope asks for.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};

use super::manager::PATIENCE;
use super::{Manager, properties};
use crate::engine::containment::Limits;
use crate::error::unavailable;
use crate::process::cgroup::Cgroup;
use crate::process::{Launch, Supervision};

pub const NAME: &str = "agent-loop.slice";
/// The ending of a claim's file, which names its format.
const CLAIM: &str = "v1";

/// A locked file that holds the limits which one scope wants. Unlocked, it was left by a killed run.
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

/// A dash in a slice's name nests it.
pub(super) fn cgroup(manager: &Manager) -> Cgroup {
    manager.cgroup.join("agent.slice").join(NAME)
}

pub(super) async fn claim(manager: &Manager, unit: &str, wanted: Limits) -> Result<Claim> {
    let dir = manager.systemd.runtime_dir.join("agent-loop");
    let cannot_write = || format!("cannot write in {}", dir.display());
    let turn = fs::create_dir_all(&dir)
        .and_then(|()| File::create(dir.join("lock")))
        .with_context(cannot_write)?;
    let _turn = tokio::task::spawn_blocking(move || turn.lock().map(|()| turn)).await??;
    let claim = stake(&dir, unit, wanted).with_context(cannot_write)?;
    let strictest = strictest(&dir, wanted);
    if cgroup(manager).limits() != Some(strictest) {
        let mut set = Launch::new(
            &manager.systemd.control,
            ["--user", "set-property", "--runtime", NAME],
        );
        set.args.extend(properties(strictest).map(Into::into));
        set.environment
            .set("XDG_RUNTIME_DIR", &manager.systemd.runtime_dir);
        let output = set
            .output(Supervision::Direct, PATIENCE, 1 << 16)
            .await
            .context("systemctl set-property")?;
        if !output.exit.success() {
            return Err(unavailable(
                format!("cannot set the limits of {NAME}: {}", output.stderr.trim()),
                "see `systemctl --user status`, or go without limits, with --containment-mode off",
            ));
        }
    }
    Ok(claim)
}

fn stake(dir: &Path, unit: &str, limits: Limits) -> io::Result<Claim> {
    let path = dir.join(unit).with_extension(CLAIM);
    let mut file = File::create(&path)?;
    file.lock()?;
    file.write_all(&serde_json::to_vec(&limits)?)?;
    Ok(Claim {
        path,
        _locked: file,
    })
}

/// Also clears away the claims of killed runs.
fn strictest(dir: &Path, own: Limits) -> Limits {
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
        .filter(|path| path.extension().is_some_and(|it| it == CLAIM))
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
        let other = stake(dir.path(), "other.scope", limits(Some(500), None)).unwrap();
        let own = limits(Some(900), Some(64));
        assert_eq!(
            (strictest(dir.path(), own), killed.exists()),
            (limits(Some(500), Some(64)), false)
        );
        drop(other);
        assert_eq!(strictest(dir.path(), own), own);
    }
}
