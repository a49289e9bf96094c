//! The results of checks that have run.

use serde::{Deserialize, Serialize};

use crate::config::SETUP_COMMAND;
use crate::engine::{CheckPart, CheckStatus};
use crate::text::tail;

pub(super) const TAIL_BYTES: usize = 6_000;

/// One check that has run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finished {
    #[serde(flatten)]
    pub part: CheckPart,
    /// The end of the check's output, or the reason why it did not start.
    pub output_tail: String,
}

/// A whole gate that has run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct GateOutcome {
    pub checks: Vec<Finished>,
}

impl GateOutcome {
    pub fn failures(&self) -> impl Iterator<Item = &Finished> {
        self.checks
            .iter()
            .filter(|check| check.part.fails_the_gate())
    }

    pub fn passed(&self) -> bool {
        self.failures().next().is_none()
    }

    /// The exit code of the first required check that failed, or 0.
    pub fn exit_code(&self) -> Option<i32> {
        self.failures()
            .next()
            .map_or(Some(0), |check| check.part.exit_code)
    }

    /// A required check that could not start, and so says nothing about the code.
    pub fn not_started(&self) -> Option<&Finished> {
        self.failures()
            .find(|check| check.part.status == CheckStatus::NotStarted)
    }

    /// Marks the checks that failed on the base too. A check that could not start there is new.
    pub fn compare(&mut self, base: &Self) {
        let failed_there = |name: &str| {
            base.failures().any(|there| {
                there.part.name == name && there.part.status != CheckStatus::NotStarted
            })
        };
        for check in self
            .checks
            .iter_mut()
            .filter(|check| check.part.fails_the_gate())
        {
            check.part.fails_on_base = failed_there(&check.part.name);
        }
    }

    /// The end of the output of the checks that fail the gate. If the gate passed, the end of the
    /// output of the optional checks that failed, or of the only check.
    pub fn output_tail(&self) -> String {
        let is_alone = matches!(&self.checks[..], [only] if only.part.name != SETUP_COMMAND);
        let shown: Vec<&Finished> = if self.passed() {
            self.checks
                .iter()
                .filter(|check| is_alone || check.part.status != CheckStatus::Passed)
                .collect()
        } else {
            self.failures().collect()
        };
        let section = |Finished { part, output_tail }: &Finished| {
            let heading = if is_alone {
                String::new()
            } else {
                format!("[{}: {}]\n", part.name, part.status)
            };
            let base = if part.fails_on_base {
                "\n[this fails on the base too, without the change]"
            } else {
                ""
            };
            format!(
                "{heading}{}{base}",
                tail(output_tail, TAIL_BYTES / shown.len())
            )
        };
        shown
            .iter()
            .copied()
            .map(section)
            .collect::<Vec<_>>()
            .join("\n\n")
    }
}
