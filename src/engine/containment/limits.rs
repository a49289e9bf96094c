//! Works out the limits of the slice and of each profile from the settings and the size of the
//! machine.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Amount, Profile, bytes};
use crate::error::usage;

const HEADROOM_PERCENT: u8 = 25;
/// Less than the whole slice, so that a runaway process hits its own limit while the others still
/// have room.
const PROFILE_SHARE: Amount = Amount::Percent(75.0);
const DEFAULT_TASKS: std::ops::RangeInclusive<u64> = 1024..=8192;
/// With less memory or fewer tasks, the shim could not start a child and report on it.
const LEAST_MEMORY: u64 = 16 << 20;
const LEAST_TASKS: u64 = 8;
/// The kernel rounds limits down to whole pages, and no page is larger than this.
const PAGE: u64 = 64 << 10;

/// The `[containment]` table. Its top-level limits apply to all agents and checks together.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LimitSettings {
    os_headroom_percent: Option<u8>,
    memory_max: Option<Amount>,
    memory_high: Option<Amount>,
    memory_swap_max: Option<Amount>,
    tasks_max: Option<Amount>,
    coder: Overrides,
    reviewer: Overrides,
    repair: Overrides,
    test_gate: Overrides,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Overrides {
    memory_max: Option<Amount>,
    memory_high: Option<Amount>,
    memory_swap_max: Option<Amount>,
    tasks_max: Option<Amount>,
}

/// The machine's memory and task limit, where they are known.
#[derive(Debug, Clone, Copy)]
pub struct Machine {
    pub memory: Option<u64>,
    pub tasks: Option<u64>,
}

/// `None` is no limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub memory_max: Option<u64>,
    pub memory_high: Option<u64>,
    pub memory_swap_max: Option<u64>,
    pub tasks_max: Option<u64>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Allotment {
    pub aggregate: Limits,
    #[serde(flatten)]
    pub profiles: BTreeMap<Profile, Limits>,
}

impl LimitSettings {
    /// By default there is no swap and no `memory_high`: with either, a leak crawls on for hours
    /// instead of being killed.
    pub fn allot(&self, machine: Machine) -> Result<Allotment> {
        let headroom = self.os_headroom_percent.unwrap_or(HEADROOM_PERCENT);
        if headroom >= 100 {
            return Err(usage(
                format!("a headroom of {headroom}% leaves nothing for agents and checks"),
                "set --containment-os-headroom-percent below 100",
            ));
        }
        let usable = Amount::Percent(f64::from(100 - headroom));
        let tasks = usable
            .of(machine.tasks)
            .unwrap_or(u64::MAX)
            .clamp(*DEFAULT_TASKS.start(), *DEFAULT_TASKS.end());
        let memory = |amount: Amount, whole| amount.of(whole).map(|bytes| bytes / PAGE * PAGE);
        let aggregate = Limits {
            memory_max: memory(self.memory_max.unwrap_or(usable), machine.memory),
            memory_high: memory(
                self.memory_high.unwrap_or(Amount::Unlimited),
                machine.memory,
            ),
            memory_swap_max: memory(
                self.memory_swap_max.unwrap_or(Amount::Exact(0)),
                machine.memory,
            ),
            tasks_max: self
                .tasks_max
                .map_or(Some(tasks), |amount| amount.of(machine.tasks)),
        };
        aggregate.require_workable("--containment")?;
        let mut profiles = BTreeMap::new();
        for (profile, own) in
            Profile::ALL
                .into_iter()
                .zip([self.coder, self.reviewer, self.repair, self.test_gate])
        {
            let whole = aggregate.memory_max.or(machine.memory);
            let limits = Limits {
                memory_max: memory(own.memory_max.unwrap_or(PROFILE_SHARE), whole),
                memory_high: memory(own.memory_high.unwrap_or(Amount::Unlimited), whole),
                memory_swap_max: memory(own.memory_swap_max.unwrap_or(Amount::Unlimited), whole),
                tasks_max: own
                    .tasks_max
                    .unwrap_or(PROFILE_SHARE)
                    .of(aggregate.tasks_max.or(machine.tasks)),
            };
            limits.require_workable(&format!("--containment-{profile}"))?;
            profiles.insert(profile, limits.within(aggregate));
        }
        Ok(Allotment {
            aggregate,
            profiles,
        })
    }
}

impl Limits {
    /// The stricter of the two, limit by limit.
    pub fn within(self, other: Self) -> Self {
        let least = |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).min();
        Self {
            memory_max: least(self.memory_max, other.memory_max),
            memory_high: least(self.memory_high, other.memory_high),
            memory_swap_max: least(self.memory_swap_max, other.memory_swap_max),
            tasks_max: least(self.tasks_max, other.tasks_max),
        }
    }

    fn require_workable(&self, flags: &str) -> Result<()> {
        for (name, limit) in [("max", self.memory_max), ("high", self.memory_high)] {
            if let Some(limit) = limit.filter(|limit| *limit < LEAST_MEMORY) {
                return Err(usage(
                    format!(
                        "a memory limit of {} is too small to start anything",
                        bytes(limit)
                    ),
                    format!(
                        "set {flags}-memory-{name} to {} or more; a bare number is bytes",
                        bytes(LEAST_MEMORY)
                    ),
                ));
            }
        }
        match self.tasks_max.filter(|limit| *limit < LEAST_TASKS) {
            Some(limit) => Err(usage(
                format!("a task limit of {limit} is too small to start anything"),
                format!("set {flags}-tasks-max to {LEAST_TASKS} or more"),
            )),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const GIB: u64 = 1 << 30;

    fn allot(settings: serde_json::Value) -> Result<Allotment> {
        let machine = Machine {
            memory: Some(16 * GIB),
            tasks: Some(60_000),
        };
        serde_json::from_value::<LimitSettings>(settings)
            .unwrap()
            .allot(machine)
    }

    #[test]
    fn the_defaults_leave_headroom_and_kill_a_leak() {
        let Allotment {
            aggregate,
            profiles,
        } = allot(json!({})).unwrap();
        let limits = |memory, tasks| Limits {
            memory_max: Some(memory * GIB),
            memory_high: None,
            memory_swap_max: Some(0),
            tasks_max: Some(tasks),
        };
        assert_eq!(aggregate, limits(12, 8192));
        assert_eq!(
            profiles.into_values().collect::<Vec<_>>(),
            [limits(9, 6144); 4]
        );
    }

    #[test]
    fn a_profile_is_a_share_of_the_aggregate_and_never_above_it() {
        let settings = json!({
            "memory_max": "50%", "memory_swap_max": "1G",
            "coder": {"memory_max": "max", "tasks_max": 100}, "test_gate": {"memory_max": "25%", "memory_swap_max": 0},
        });
        let profiles = allot(settings).unwrap().profiles;
        let coder = profiles[&Profile::Coder];
        let gate = profiles[&Profile::TestGate];
        assert_eq!(
            (coder.memory_max, coder.memory_swap_max, coder.tasks_max),
            (Some(8 * GIB), Some(GIB), Some(100))
        );
        assert_eq!(
            (gate.memory_max, gate.memory_swap_max),
            (Some(2 * GIB), Some(0))
        );
    }

    #[test]
    fn limits_under_which_nothing_could_run_are_refused() {
        for settings in [
            json!({"memory_max": 512}),
            json!({"repair": {"tasks_max": 1}}),
            json!({"os_headroom_percent": 100}),
        ] {
            assert!(allot(settings.clone()).is_err(), "{settings}");
        }
    }
}
