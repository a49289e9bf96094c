//! Puts a child in a systemd scope of its own, under one slice that all of a user's runs share.

mod claim;
mod manager;
mod slice;
mod unit;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
pub use manager::{Manager, Obstacle, runtime_dir};
use unit::enclosing_unit;
pub use unit::{SLICE, Scope};

use super::cgroup::Meter;
use crate::engine::containment::{Allotment, Containment, ContainmentMode, Machine, Profile};
use crate::error::failure;
use crate::platform::read_proc;

/// How long after a child's deadline systemd ends its scope. That matters only if the shim was killed too.
const BACKSTOP: Duration = Duration::from_secs(60);

/// The limits on this machine.
pub fn allotment(wanted: Containment<'_>) -> Result<Allotment> {
    wanted.limits.allot(machine())
}

/// The manager, if scopes are to be used. Fails if they are required and cannot be had. If the user asked
/// for containment, `note` hears of the first time that this process goes without them.
pub async fn admit(
    wanted: Containment<'_>,
    note: impl FnOnce(String),
) -> Result<Option<&'static Manager>> {
    static TOLD: AtomicBool = AtomicBool::new(false);
    if wanted.mode == ContainmentMode::Off {
        return Ok(None);
    }
    allotment(wanted)?;
    match Manager::find().await {
        Ok(manager) => Ok(Some(manager)),
        // An agent's sandbox hides the manager, but the agent's own scope still holds.
        Err(_) if enclosing_unit().is_some() => Ok(None),
        Err(Obstacle { problem, fix }) if wanted.mode == ContainmentMode::Required => Err(failure(
            format!("containment is required, but {problem}"),
            format!("{fix}; or go without limits, with --containment-mode auto"),
        )),
        Err(Obstacle { problem, .. }) => {
            if wanted.is_asked_for && !TOLD.swap(true, Ordering::Relaxed) {
                note(format!(
                    "no memory or task limits, since {problem}; see `agent-loop containment-preflight`"
                ));
            }
            Ok(None)
        }
    }
}

impl Scope {
    /// For a child that is to end within `timeout`; `None` if it runs under the shim alone.
    pub async fn plan(
        wanted: Containment<'_>,
        profile: Profile,
        timeout: Duration,
        note: impl FnOnce(String),
    ) -> Result<Option<Arc<Self>>> {
        let Some(manager) = admit(wanted, note).await? else {
            return Ok(None);
        };
        let Allotment {
            aggregate,
            profiles,
        } = allotment(wanted)?;
        let scope = manager.systemd.scope(
            &profile.to_string(),
            SLICE,
            profiles[&profile],
            timeout + BACKSTOP,
        );
        // Inside a scope the slice is already claimed, and a sandbox may not let us write a claim.
        let claim = match enclosing_unit() {
            Some(_) => None,
            None => Some(slice::claim(manager, &scope.unit, aggregate).await?),
        };
        let meter = Meter::start(slice::cgroup(manager).join(&scope.unit));
        Ok(Some(Arc::new(Self {
            meter: Some(meter),
            _claim: claim,
            ..scope
        })))
    }
}

fn machine() -> Machine {
    let memory = || {
        let info = read_proc("meminfo")?;
        let kib = info
            .lines()
            .find_map(|line| line.strip_prefix("MemTotal:"))?
            .split_whitespace()
            .next()?;
        Some(kib.parse::<u64>().ok()? << 10)
    };
    let own_limit = || {
        let limits = read_proc("self/limits")?;
        limits
            .lines()
            .find_map(|line| line.strip_prefix("Max processes"))?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    };
    let kernel_limit = || read_proc("sys/kernel/threads-max")?.trim().parse().ok();
    Machine {
        memory: memory(),
        tasks: own_limit().or_else(kernel_limit),
    }
}
