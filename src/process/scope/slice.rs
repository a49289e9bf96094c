//! The slice that all of a user's runs share. Its limits are the strictest that any live scope asks for.

use std::fs;
use std::fs::File;

use anyhow::{Context, Result};

use super::claim::{Claim, strictest, write_claim};
use super::manager::{Manager, PATIENCE};
use super::unit::{SLICE, properties};
use crate::engine::containment::Limits;
use crate::error::unavailable;
use crate::process::cgroup::Cgroup;
use crate::process::{Launch, Supervision};

/// A dash in a slice's name nests it.
pub(super) fn cgroup(manager: &Manager) -> Cgroup {
    manager.cgroup.join("agent.slice").join(SLICE)
}

pub(super) async fn claim(manager: &Manager, unit: &str, wanted: Limits) -> Result<Claim> {
    let dir = manager.systemd.runtime_dir.join("agent-loop");
    let cannot_write = || format!("cannot write in {}", dir.display());
    let lock = fs::create_dir_all(&dir)
        .and_then(|()| File::create(dir.join("lock")))
        .with_context(cannot_write)?;
    let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;
    let claim = write_claim(&dir, unit, wanted).with_context(cannot_write)?;
    let strictest = strictest(&dir, wanted);
    if cgroup(manager).limits() != Some(strictest) {
        let mut set = Launch::new(
            &manager.systemd.control,
            ["--user", "set-property", "--runtime", SLICE],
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
                format!("cannot set the limits of {SLICE}: {}", output.stderr.trim()),
                "see `systemctl --user status`, or go without limits, with --containment-mode off",
            ));
        }
    }
    Ok(claim)
}
