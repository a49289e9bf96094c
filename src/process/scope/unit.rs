//! One systemd scope, and the names and properties of our units.

use std::ffi::OsString;
use std::path::PathBuf;

use super::claim::Claim;
use crate::engine::containment::Limits;
use crate::process::cgroup::{Cgroup, Meter};

pub const SLICE: &str = "agent-loop.slice";
pub(super) const UNIT_PREFIX: &str = "agent-loop-";

/// How to start one child in a scope.
#[derive(Debug)]
pub struct Scope {
    pub(super) unit: String,
    /// `systemd-run` and its arguments, up to the command.
    pub(super) launcher: Vec<OsString>,
    pub(super) runtime_dir: PathBuf,
    /// Reads the counters from outside the scope. Set once we know where the unit's cgroup will be.
    pub(super) meter: Option<Meter>,
    pub(super) _claim: Option<Claim>,
}

impl Scope {
    pub(in crate::process) fn unit(&self) -> &str {
        &self.unit
    }

    pub(in crate::process) fn meter(&self) -> Option<&Meter> {
        self.meter.as_ref()
    }

    /// `systemd-run`, which becomes the command whose words are added.
    pub(in crate::process) fn launcher(&self) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(&self.launcher[0]);
        command
            .args(&self.launcher[1..])
            .env("XDG_RUNTIME_DIR", &self.runtime_dir);
        command
    }
}

/// The scope of ours that this process is in, as when a coder calls `run-tests`.
pub(super) fn enclosing_unit() -> Option<String> {
    Cgroup::own()
        .filter(|own| own.parent().name() == SLICE)
        .map(|own| own.name().to_owned())
}

pub(super) fn properties(limits: Limits) -> [String; 4] {
    [
        ("MemoryMax", limits.memory_max),
        ("MemoryHigh", limits.memory_high),
        ("MemorySwapMax", limits.memory_swap_max),
        ("TasksMax", limits.tasks_max),
    ]
    .map(|(name, limit)| {
        limit.map_or_else(
            || format!("{name}=infinity"),
            |limit| format!("{name}={limit}"),
        )
    })
}
