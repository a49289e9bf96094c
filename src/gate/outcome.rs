//! The results of checks that have run.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::manifests::{file_name, is_lock_file};
use super::missing;
use crate::config::SETUP_COMMAND;
use crate::engine::{CheckPart, CheckStatus};
use crate::error::Failure;
use crate::text::{clip, list, tail};

pub(super) const TAIL_BYTES: usize = 6_000;
/// Stands in the place of the checks if their checkout could not be made ready.
pub const CHECKOUT: &str = "the checkout";
/// The most rewritten files that a record names.
const MOST_REWRITTEN: usize = 20;

/// One check that has run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finished {
    #[serde(flatten)]
    pub part: CheckPart,
    /// The end of the check's output, or the reason why it did not start.
    pub output_tail: String,
    /// The programs and dependencies that a failed check did not find.
    #[serde(skip)]
    pub missing: BTreeSet<String>,
    /// Every file that the check rewrote. Its record names only the first.
    #[serde(skip)]
    pub rewritten: Vec<String>,
}

/// A whole gate that has run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct GateOutcome {
    pub checks: Vec<Finished>,
}

impl Finished {
    pub(super) fn new(part: CheckPart, output_tail: String) -> Self {
        let missing = match part.status {
            CheckStatus::Passed => BTreeSet::new(),
            _ => missing::named_in(&output_tail),
        };
        Self {
            part,
            output_tail,
            missing,
            rewritten: Vec::new(),
        }
    }

    pub(super) fn note_rewritten(&mut self, files: &[PathBuf]) {
        let all: Vec<String> = files
            .iter()
            .map(|file| file.display().to_string())
            .collect();
        let named = &all[..all.len().min(MOST_REWRITTEN)];
        if self.part.status == CheckStatus::Passed {
            self.part.status = CheckStatus::Failed;
        }
        self.output_tail += &format!(
            "\n[the command rewrote {}. A check must leave the commit as it is: commit what the command writes. \
             format_command in the settings runs a formatter before each fix is committed]",
            list(named)
        );
        self.part.rewrote = named.into();
        self.rewritten = all;
    }

    /// Notes what this failure has in common with the same check's failure on the base.
    fn compare(&mut self, on_base: &Self) {
        // A lock file that is rewritten without the change too differs by this machine's tools or package index.
        let is_rewritten_anyway =
            |file: &String| is_lock_file(file_name(file)) && on_base.rewritten.contains(file);
        if self.part.exit_code == Some(0) && self.rewritten.iter().all(is_rewritten_anyway) {
            self.part.status = CheckStatus::Passed;
            return;
        }
        self.part.setup_problem = self.shared_problem(on_base);
        // Otherwise a check that could not start there is new.
        self.part.fails_on_base =
            self.part.setup_problem.is_some() || on_base.part.status != CheckStatus::NotStarted;
    }

    fn shared_problem(&self, on_base: &Self) -> Option<String> {
        let shared = self.missing.intersection(&on_base.missing);
        let missing = list(shared.map(|name| format!("`{name}`")));
        match self.part.name.as_str() {
            _ if !missing.is_empty() => Some(format!("{} cannot be found", clip(&missing, 300))),
            SETUP_COMMAND if self.part.exit_code == on_base.part.exit_code => {
                Some("setup_command fails".into())
            }
            CHECKOUT => Some("the checkout cannot be made ready".into()),
            _ => None,
        }
    }
}

impl GateOutcome {
    /// The outcome of a gate whose checks would say nothing of the commit, for this reason.
    pub fn unfit_checkout(error: &anyhow::Error) -> Self {
        let output_tail = match Failure::within(error) {
            Some(failure) => format!("{}; {}", failure.message, failure.hint),
            None => format!("{error:#}"),
        };
        let part = CheckPart::new(CHECKOUT, CheckStatus::NotStarted);
        Self {
            checks: vec![Finished::new(part, output_tail)],
        }
    }

    pub fn failures(&self) -> impl Iterator<Item = &Finished> {
        self.checks
            .iter()
            .filter(|check| check.part.fails_the_gate())
    }

    pub fn parts(&self) -> Vec<CheckPart> {
        self.checks.iter().map(|check| check.part.clone()).collect()
    }

    pub fn passed(&self) -> bool {
        self.failures().next().is_none()
    }

    /// The exit code of the first required check that failed, or 0. `None` if no exit code tells its failure.
    pub fn exit_code(&self) -> Option<i32> {
        match self.failures().next() {
            Some(check) => check.part.exit_code.filter(|code| *code != 0),
            None => Some(0),
        }
    }

    /// Whether a check that fails the gate says that a program or a dependency is missing.
    pub(super) fn lacks_something(&self) -> bool {
        self.failures().any(|check| !check.missing.is_empty())
    }

    /// A required check that could not start, and so says nothing about the code.
    pub fn not_started(&self) -> Option<&Finished> {
        self.failures()
            .find(|check| check.part.status == CheckStatus::NotStarted)
    }

    /// Marks the checks that have passed although they failed the gate in the run before.
    pub fn mark_flaky(&mut self, before: &[CheckPart]) {
        let failed: Vec<&CheckPart> = before.iter().filter(|part| part.fails_the_gate()).collect();
        // If the set-up failed, no check ran, and the set-up has no result of its own this time.
        let none_ran = failed
            .iter()
            .any(|part| [SETUP_COMMAND, CHECKOUT].contains(&part.name.as_str()));
        for Finished { part, .. } in &mut self.checks {
            let had_failed = none_ran || failed.iter().any(|earlier| earlier.name == part.name);
            part.flaky = had_failed && part.status == CheckStatus::Passed;
        }
    }

    /// Marks the checks that failed on the base too.
    pub fn compare(&mut self, base: &Self) {
        for check in &mut self.checks {
            let on_base = base
                .failures()
                .find(|there| there.part.name == check.part.name);
            if let Some(on_base) = on_base
                && check.part.fails_the_gate()
            {
                check.compare(on_base);
            }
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
        let section = |Finished {
                           part, output_tail, ..
                       }: &Finished| {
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
