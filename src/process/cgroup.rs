//! The kernel's files for one control group, version 2.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::engine::containment::{Counters, Limits};
use crate::platform::read_proc;

const ROOT: &str = "/sys/fs/cgroup";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Cgroup(PathBuf);

impl Cgroup {
    /// The group that this process is in. `None` without the unified hierarchy.
    pub fn own() -> Option<Self> {
        let memberships = read_proc("self/cgroup")?;
        let path = memberships
            .lines()
            .find_map(|line| line.strip_prefix("0::/"))?;
        Path::new(ROOT)
            .join("cgroup.controllers")
            .exists()
            .then(|| Self(Path::new(ROOT).join(path)))
    }

    pub fn name(&self) -> &str {
        self.0
            .file_name()
            .and_then(|name| name.to_str())
            .unwrap_or_default()
    }

    pub fn parent(&self) -> Self {
        Self(self.0.parent().unwrap_or(&self.0).into())
    }

    pub fn join(&self, below: &str) -> Self {
        Self(self.0.join(below))
    }

    /// Kills every process in the group atomically, so that no fork escapes.
    pub fn kill(&self) {
        let _ = std::fs::write(self.0.join("cgroup.kill"), "1");
    }

    /// `None` if the group is not there.
    pub fn limits(&self) -> Option<Limits> {
        self.0.is_dir().then(|| Limits {
            memory_max: self.number("memory.max"),
            memory_high: self.number("memory.high"),
            memory_swap_max: self.number("memory.swap.max"),
            tasks_max: self.number("pids.max"),
        })
    }

    fn read(&self, file: &str) -> Option<String> {
        std::fs::read_to_string(self.0.join(file)).ok()
    }

    fn number(&self, file: &str) -> Option<u64> {
        self.read(file)?.trim().parse().ok()
    }

    /// The number that ends the line of this key, as in `oom_kill 1` or `full avg10=0.00 total=7`.
    fn keyed(&self, file: &str, key: &str) -> Option<u64> {
        let text = self.read(file)?;
        let line = text
            .lines()
            .find(|line| line.split(' ').next() == Some(key))?;
        line.rsplit([' ', '=']).next()?.parse().ok()
    }
}

/// Reads a scope's counters. The counters vanish with the scope's last process.
#[derive(Debug, Clone)]
pub(super) struct Meter {
    pub cgroup: Cgroup,
    refused_by_slice_before: u64,
}

impl Meter {
    pub fn start(cgroup: Cgroup) -> Self {
        Self {
            refused_by_slice_before: refused_by_slice(&cgroup),
            cgroup,
        }
    }

    pub fn read(&self) -> Counters {
        let scope = &self.cgroup;
        let refused_by_slice = refused_by_slice(scope).saturating_sub(self.refused_by_slice_before);
        Counters {
            oom_kills: scope.keyed("memory.events", "oom_kill"),
            forks_refused: scope
                .keyed("pids.events", "max")
                .map(|own| own + refused_by_slice),
            memory_peak: scope.number("memory.peak"),
            swap_peak: scope.number("memory.swap.peak"),
            tasks_peak: scope.number("pids.peak"),
            memory_high_events: scope.keyed("memory.events", "high"),
            memory_stall_micros: scope.keyed("memory.pressure", "full"),
        }
    }
}

/// Newer kernels count a refusal where the limit is, and do not say who was refused.
fn refused_by_slice(scope: &Cgroup) -> u64 {
    scope
        .parent()
        .keyed("pids.events.local", "max")
        .unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counters_include_the_slices_new_refusals_and_leave_out_what_is_missing() {
        let slice = tempfile::tempdir().unwrap();
        let write = |file: &str, text: &str| std::fs::write(slice.path().join(file), text).unwrap();
        std::fs::create_dir(slice.path().join("scope")).unwrap();
        write("pids.events.local", "max 5\n");
        let meter = Meter::start(Cgroup(slice.path().join("scope")));
        write("pids.events.local", "max 7\n");
        write("scope/pids.events", "max 1\n");
        write(
            "scope/memory.events",
            "low 0\nhigh 3\nmax 344\noom 0\noom_kill 2\noom_group_kill 9\n",
        );
        write(
            "scope/memory.pressure",
            "some avg10=0.00 total=80\nfull avg10=0.00 total=70\n",
        );
        let expected = Counters {
            oom_kills: Some(2),
            forks_refused: Some(3),
            memory_high_events: Some(3),
            memory_stall_micros: Some(70),
            ..Counters::default()
        };
        assert_eq!(meter.read(), expected);
    }
}
