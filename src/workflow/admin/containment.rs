//! What containment this machine gives.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use crate::config::Settings;
use crate::engine::containment::{Allotment, ContainmentMode, Counters};
use crate::process::scope;
use crate::process::scope::{Manager, Obstacle};

#[derive(Debug, Serialize)]
pub struct Preflight {
    /// A run could start.
    pub ok: bool,
    pub mode: ContainmentMode,
    pub backend: Backend,
    pub systemd_version: Option<u32>,
    pub slice: Option<&'static str>,
    /// The limits that scopes have, or would have.
    pub limits: Allotment,
    pub counters: BTreeMap<&'static str, &'static str>,
    pub obstacle: Option<Obstacle>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Backend {
    SystemdScope,
    ProcessGroup,
}

/// Starts one trial scope, and changes nothing.
pub async fn preflight(settings: &Settings) -> Result<Preflight> {
    let mode = settings.containment().mode;
    let limits = scope::allotment(settings.containment())?;
    let found = if mode == ContainmentMode::Off {
        None
    } else {
        Some(Manager::find().await)
    };
    let manager = found.and_then(Result::ok);
    let counters = manager
        .map(|manager| manager.counters)
        .unwrap_or_default()
        .by_name();
    Ok(Preflight {
        ok: manager.is_some() || mode != ContainmentMode::Required,
        mode,
        backend: if manager.is_some() {
            Backend::SystemdScope
        } else {
            Backend::ProcessGroup
        },
        systemd_version: manager.map(Manager::version),
        slice: manager.is_some().then_some(scope::SLICE),
        limits,
        counters: counters
            .map(|(name, value)| (name, value.map_or(Counters::MISSING, |_| "collected")))
            .into(),
        obstacle: found.and_then(Result::err).cloned(),
    })
}
