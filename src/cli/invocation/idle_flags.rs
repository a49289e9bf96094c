//! Finds the typed flags that can have no effect on a run.
//!
//! They get a note and no error: scripts pass one set of flags to every mode, and a suggested command passes them on
//! to a mode in which they count.

use super::command_line::CommandLine;
use crate::config::{SeatSpec, Settings};
use crate::engine::Mode;
use crate::engine::containment::ContainmentMode;
use crate::seat::vendor::VENDORS;
use crate::text::no_effect;

const FOR_FIXING: [&str; 3] = ["arbiter", "dangerous-agent-permissions", "max-rounds"];
const FOR_TESTS: [&str; 2] = ["test-workdir", "no-pre-review-tests"];
/// These also serve the coder's own test runs, and the commands that reproduce findings.
const FOR_ANY_COMMAND: [&str; 2] = ["setup-command", "test-timeout"];
const FOR_CODE: [&str; 7] = [
    "test-command",
    "setup-command",
    "test-workdir",
    "test-timeout",
    "no-pre-review-tests",
    "verify-findings",
    "inline-comments",
];
const FOR_WAITING: [&str; 2] = ["ci-timeout-seconds", "ci-poll-interval-seconds"];

/// How far a command's work goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Plan,
    Code,
}

pub struct Situation<'a> {
    pub line: &'a CommandLine,
    pub settings: &'a Settings,
    pub mode: Mode,
    pub extent: Extent,
}

impl Situation<'_> {
    /// One note for each reason.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let mut named: Vec<&str> = Vec::new();
        for (mut flags, reason) in self.idle_groups() {
            flags.retain(|flag| self.line.has(flag) && !named.contains(flag));
            if !flags.is_empty() {
                notes.push(no_effect(&flags, &reason));
                named.extend(flags);
            }
        }
        notes
    }

    /// Flags, typed or not, each group with the reason why it has no effect.
    fn idle_groups(&self) -> Vec<(Vec<&str>, String)> {
        let Self { line, settings, .. } = self;
        let mut groups = Vec::new();
        let mut add = |flags: &[&'static str], reason: &str| {
            groups.push((flags.to_vec(), reason.to_owned()));
        };
        if self.extent == Extent::Plan {
            add(&FOR_CODE, "this run ends with a plan, and has no code");
        }
        if self.is_loop_that_only_reviews() {
            let mut flags = FOR_FIXING.to_vec();
            // A named coder also keeps its vendor from being chosen as the reviewer.
            if self.mode != Mode::Triage && !settings.reviewers.is_empty() {
                flags.insert(0, "coder");
            }
            add(&flags, "this run fixes nothing");
        }
        if settings.gate_checks().is_empty() {
            let mut flags = FOR_TESTS.to_vec();
            if self.is_loop_that_only_reviews() && !settings.verify_findings {
                flags.extend(FOR_ANY_COMMAND);
            }
            add(&flags, "this run has no tests; --test-command names them");
        }
        if !line.has("auto-merge") {
            add(&["mergeability-poll-attempts"], "--auto-merge is not given");
            if !settings.watch_pending_ci && !settings.managed_ci {
                let reason = "this run does not wait for CI; --watch-pending-ci makes it wait";
                add(&FOR_WAITING, reason);
            }
        }
        if !settings.managed_ci {
            add(&["managed-ci-trusted-actor"], "--managed-ci is not given");
        }
        if line.has("json") && line.value_of("format") != Some("json") {
            add(&["format"], "--json is given");
        }
        if self.names_every_agent() {
            add(&["provider-pool"], "the agents are named");
            groups.extend(self.flags_of_absent_agents());
        }
        if settings.containment().mode == ContainmentMode::Off {
            let mut limits = line.flags_beginning("containment-");
            limits.retain(|flag| *flag != "containment-mode");
            groups.push((limits, "containment is off".into()));
        }
        groups
    }

    /// `review` and `pr` have one stage, so their settings and mode hold for the whole command.
    fn is_single_stage_loop(&self) -> bool {
        ["review", "pr"].contains(&self.line.name())
    }

    fn is_loop_that_only_reviews(&self) -> bool {
        self.is_single_stage_loop() && !self.mode.fixes()
    }

    /// An agent that is not named may otherwise be chosen, or take over from one that fails.
    fn names_every_agent(&self) -> bool {
        let has_coder = self.settings.coder.is_some() || self.mode == Mode::Review;
        self.is_single_stage_loop() && has_coder && !self.settings.reviewers.is_empty()
    }

    fn flags_of_absent_agents(&self) -> Vec<(Vec<&str>, String)> {
        let settings = self.settings;
        let stand_ins = settings.agents.values().map(|agent| &agent.stand_in);
        let single = [
            &settings.coder,
            &settings.arbiter,
            &settings.repair_backend,
            &settings.judge,
        ];
        let mut present: Vec<&SeatSpec> = single.into_iter().chain(stand_ins).flatten().collect();
        present.extend(&settings.reviewers);

        let mut groups = Vec::new();
        for name in VENDORS.iter().map(|vendor| vendor.name) {
            if present.iter().all(|seat| seat.agent != name) {
                let flags = self.line.flags_beginning(&format!("{name}-"));
                groups.push((flags, format!("{name} has no part in this run")));
            }
        }
        groups
    }
}
