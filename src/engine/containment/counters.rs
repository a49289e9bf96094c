//! What the kernel counted in a scope.

use serde::{Deserialize, Serialize};

use super::bytes;
use crate::text::count;

/// Shorter stalls are ordinary paging.
const NOTABLE_STALL_MICROS: u64 = 1_000_000;

/// `None` is a counter that this kernel does not keep.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    pub oom_kills: Option<u64>,
    pub forks_refused: Option<u64>,
    pub memory_peak: Option<u64>,
    pub swap_peak: Option<u64>,
    pub tasks_peak: Option<u64>,
    pub memory_high_events: Option<u64>,
    pub memory_stall_micros: Option<u64>,
}

impl Counters {
    pub const MISSING: &str = "not collected on this host";

    /// The limit that was hit. Merely reaching `memory.max` does not count, since the page cache
    /// reaches it too.
    pub fn exhaustion(&self) -> Option<String> {
        if self.oom_kills > Some(0) {
            let peak = self.memory_peak.map_or_else(|| Self::MISSING.into(), bytes);
            return Some(format!(
                "a process was killed at the memory limit (peak: {peak})"
            ));
        }
        let peak = self
            .tasks_peak
            .map_or_else(|| Self::MISSING.into(), |peak| peak.to_string());
        (self.forks_refused > Some(0))
            .then(|| format!("a fork was refused at the task limit (peak: {peak})"))
    }

    /// Signs that the scope was slowed for lack of memory. They explain a long run, and fail
    /// nothing.
    pub fn pressure(&self) -> Option<String> {
        let throttled = self.memory_high_events.filter(|times| *times > 0);
        let stalled = self
            .memory_stall_micros
            .filter(|micros| *micros >= NOTABLE_STALL_MICROS);
        let signs = [
            throttled
                .map(|times| format!("throttled {} at memory_high", count(times as usize, "time"))),
            stalled.map(|micros| format!("stalled for {} s", micros / 1_000_000)),
        ];
        let signs: Vec<String> = signs.into_iter().flatten().collect();
        (!signs.is_empty()).then(|| format!("memory pressure: {}", signs.join(", ")))
    }

    pub fn by_name(&self) -> [(&'static str, Option<u64>); 7] {
        [
            ("oom_kills", self.oom_kills),
            ("forks_refused", self.forks_refused),
            ("memory_peak", self.memory_peak),
            ("swap_peak", self.swap_peak),
            ("tasks_peak", self.tasks_peak),
            ("memory_high_events", self.memory_high_events),
            ("memory_stall_micros", self.memory_stall_micros),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_kill_or_a_refused_fork_is_exhaustion() {
        let calm = Counters {
            oom_kills: Some(0),
            forks_refused: Some(0),
            ..Counters::default()
        };
        let squeezed = Counters {
            memory_high_events: Some(40),
            memory_stall_micros: Some(9_000_000),
            ..calm
        };
        assert_eq!(
            (calm.exhaustion(), calm.pressure(), squeezed.exhaustion()),
            (None, None, None)
        );
        assert_eq!(
            squeezed.pressure().unwrap(),
            "memory pressure: throttled 40 times at memory_high, stalled for 9 s"
        );
        let killed = Counters {
            oom_kills: Some(1),
            memory_peak: Some(64 << 20),
            ..calm
        };
        assert!(
            killed
                .exhaustion()
                .unwrap()
                .ends_with("memory limit (peak: 64 MiB)")
        );
        let refused = Counters {
            forks_refused: Some(3),
            ..calm
        };
        assert!(
            refused
                .exhaustion()
                .unwrap()
                .ends_with("task limit (peak: not collected on this host)")
        );
    }
}
