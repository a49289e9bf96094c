//! What the driver tells the engine beyond the ledger.

use crate::engine::carry::Precedents;
use crate::engine::ci::{CiStatus, CiVerdict};
use crate::engine::judge::tamper::EarlierTests;
use crate::engine::{
    Action, Cause, ChangeRequest, Check, FailedTurn, Finding, Policy, Raised, Refusal, SeatName,
    Subject, Task, UndoneFix, bots,
};

/// What the driver observed, and what this invocation has done so far.
#[derive(Debug, Clone, Default)]
pub struct Facts {
    pub subject: Subject,
    /// The head comes from a fork that nobody has trusted, so none of its code may run.
    pub untrusted: bool,
    /// The test guard's hits since the last reviewed head.
    pub suspicions: Vec<Finding>,
    /// Set if the coder's fix edits existing tests.
    pub earlier_tests: Option<EarlierTests>,
    /// The fixes that the user has taken back since the coder's last turn.
    pub undone: Vec<UndoneFix>,
    pub precedents: Precedents,
    /// What this invocation has finished in the subject's round. Nothing is tried twice.
    pub tried: Vec<Action>,
    /// The turns among `tried` that failed.
    pub failed: Vec<FailedTurn>,
    /// The number of earlier rounds in which this invocation did anything.
    pub rounds_run: u32,
    /// The coder's first version has gone to a pull request, which has a ledger of its own.
    pub handed_off: bool,
    /// For a pull request: the files that do not merge into its base.
    pub conflicts: Option<Vec<String>>,
    /// `None` if there is no pull request, or the token may not read its checks.
    pub ci_status: Option<CiStatus>,
    pub bots: Option<bots::BotStatus>,
    pub change_requests: Vec<ChangeRequest>,
    /// What people request that the coder has yet to be given, one entry for each review.
    pub new_requests: Vec<Raised>,
    /// GitHub's refusals of this invocation's attempts to merge the subject.
    pub refusals: Vec<Refusal>,
    pub merged: bool,
}

impl Facts {
    pub fn has_asked_coder(&self) -> bool {
        self.has_tried(Task::Fix)
    }

    /// The earlier tests, if there is a gate that may run them.
    pub fn earlier_tests_to_run(&self, policy: &Policy) -> Option<&EarlierTests> {
        let may_run = policy.test_command.is_some() && !self.untrusted;
        self.earlier_tests.as_ref().filter(|_| may_run)
    }

    pub fn has_conflicts(&self) -> bool {
        self.conflicts
            .as_ref()
            .is_some_and(|files| !files.is_empty())
    }

    /// What the checks say, with no item awaiting any of them.
    pub fn ci_verdict(&self, policy: &Policy) -> Option<CiVerdict> {
        Some(self.ci_status.as_ref()?.judge(policy.ci.as_ref()?, &[]))
    }

    /// The first turn that failed for this cause.
    pub(in crate::engine) fn failure(&self, cause: Cause) -> Option<&FailedTurn> {
        self.failed.iter().find(|turn| turn.fault.cause == cause)
    }

    pub(in crate::engine) fn has_tried(&self, task: Task) -> bool {
        self.tried.contains(&Action::Task(task))
    }

    pub fn note_finished(&mut self, task: Task) {
        // A CI check or a conflict can change its result, so it never counts as tried. Only its
        // record shows that it is dealt with.
        if !matches!(task, Task::Check(Check::Ci(_) | Check::Merge)) {
            self.tried.push(Action::Task(task));
        }
    }

    /// A person's decision gives the coder something new to go on, so it may be asked again.
    pub fn note_decision(&mut self) {
        self.tried
            .retain(|action| *action != Action::Task(Task::Fix));
        self.failed
            .retain(|turn| turn.fault.cause != Cause::NoProgress);
    }

    /// Forgets the failures of a replaced seat, so that its stand-in may be asked.
    pub fn note_replaced(&mut self, seat: &SeatName) {
        self.tried
            .retain(|action| *action != Action::Task(Task::Fix));
        self.failed.retain(|turn| turn.call.seat != *seat);
    }
}
