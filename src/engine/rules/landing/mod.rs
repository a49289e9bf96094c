//! From an approved pull request to a merged one: its conflicts, its checks, and the merge.

mod clearance;
mod obstacles;

pub use clearance::Clearance;
pub use obstacles::{ChangeRequest, Refusal};

use crate::engine::ci::{CiJob, CiRules, CiStatus, CiVerdict, Progress};
use crate::engine::{
    Action, Approval, Check, Facts, HeadStatus, Item, ItemId, ItemKind, LandingAction, Mode,
    Response, Stance, Status, Stop, Task,
};

impl Response {
    /// Whether the coder says that it resolved the conflict. Where a conflict has no markers, only
    /// that answer tells a deliberate choice from a lost change.
    pub fn settles_the_conflict(&self) -> bool {
        self.answers
            .iter()
            .any(|answer| answer.item == ItemId::conflict() && answer.stance == Stance::Addressed)
    }
}

impl HeadStatus<'_> {
    /// Whether a person has said that this check's failure is not to be fixed.
    pub fn has_dismissed(&self, job: &CiJob) -> bool {
        self.state
            .item(&Check::Ci(job.name.clone()).item())
            .is_some_and(|item| self.status(item) == Status::Dismissed)
    }
}

fn is_open(head_status: &HeadStatus<'_>, id: &ItemId) -> bool {
    head_status
        .state
        .item(id)
        .is_some_and(|item| item.kind == ItemKind::Gate && head_status.status(item) == Status::Open)
}

/// The record that would bring the conflict's item in line with git.
pub(in crate::engine) fn conflict_due(
    head_status: &HeadStatus<'_>,
    facts: &Facts,
) -> Option<Action> {
    let conflicts = facts.conflicts.as_ref()?;
    let is_recorded = head_status
        .round
        .and_then(|round| round.check(&Check::Merge))
        .is_some_and(|result| result.failed());
    let is_due = if conflicts.is_empty() {
        is_open(head_status, &ItemId::conflict())
    } else {
        !is_recorded
    };
    is_due.then_some(Action::Task(Task::Check(Check::Merge)))
}

/// The waiver of an open item whose check is now ignored. An ignored check never reports, so
/// nothing else could close the item.
pub(in crate::engine) fn waiver_due(head_status: &HeadStatus<'_>, facts: &Facts) -> Option<Action> {
    let items = head_status
        .policy
        .ci
        .iter()
        .flat_map(|rules| &rules.ignored)
        .map(|name| Check::Ci(name.clone()).item());
    items
        .filter(|id| is_open(head_status, id))
        .map(LandingAction::Waive)
        .map(Action::Landing)
        .find(|action| !facts.tried.contains(action))
}

/// The status of the checks, if it is about this very commit.
fn ci_status<'a>(
    head_status: &HeadStatus<'a>,
    facts: &'a Facts,
) -> Option<(&'a CiStatus, &'a CiRules)> {
    facts
        .ci_status
        .as_ref()
        .filter(|ci_status| ci_status.head == head_status.subject.head)
        .zip(head_status.policy.ci.as_ref())
}

/// The checks whose result opens or closes an item. A failure opens an item only in a run whose
/// coder may answer it.
pub(in crate::engine) fn results_due(head_status: &HeadStatus<'_>, facts: &Facts) -> Vec<Action> {
    let Some((ci_status, rules)) = ci_status(head_status, facts) else {
        return Vec::new();
    };
    let has_coder = match head_status.policy.mode {
        Mode::Loop | Mode::Relay => true,
        Mode::Fix => head_status.missing_reviewers().is_empty(),
        Mode::Review | Mode::Triage | Mode::Exchange => false,
    };
    let mut due = Vec::new();
    for job in ci_status.counted(rules) {
        let check = Check::Ci(job.name.clone());
        let is_recorded = head_status
            .round
            .and_then(|round| round.check(&check))
            .is_some_and(|result| result.failed());
        let is_due = match job.progress {
            Progress::Passed => is_open(head_status, &check.item()),
            Progress::Failed => {
                !is_recorded
                    && !ci_status.is_inherited(job)
                    && (has_coder || is_open(head_status, &check.item()))
            }
            _ => false,
        };
        if is_due {
            due.push(Action::Task(Task::Check(check)));
        }
    }
    due
}

/// Whether somebody has started the item's failed check again, so that its last result no longer
/// counts.
pub(in crate::engine) fn is_running_again(
    head_status: &HeadStatus<'_>,
    facts: &Facts,
    item: &Item,
) -> bool {
    ci_status(head_status, facts).is_some_and(|(ci_status, rules)| {
        ci_status
            .counted(rules)
            .any(|job| item.ci_check() == Some(&job.name) && job.progress.is_underway())
    })
}

/// What follows once the reviewers and the gate are content. `approval` is `None` while items await CI.
pub(in crate::engine) fn land(
    head_status: &HeadStatus<'_>,
    facts: &Facts,
    approval: Option<Approval>,
) -> Action {
    if approval.is_some() && !facts.change_requests.is_empty() {
        return Action::Stop(Stop::ChangesRequested(facts.change_requests.clone()));
    }
    let open = head_status.open_items();
    let awaited: Vec<&str> = open.iter().filter_map(|item| item.ci_check()).collect();
    let awaited_names = || awaited.iter().map(|name| (*name).to_owned()).collect();
    let unfinished = |names: Vec<String>| Action::Stop(Stop::CiPending(names));
    let Some((ci_status, rules)) = ci_status(head_status, facts) else {
        let waits_for_ci = head_status
            .policy
            .ci
            .as_ref()
            .is_some_and(|rules| rules.waits);
        return match approval {
            Some(approval) if !waits_for_ci => Action::Stop(Stop::Approved(approval)),
            _ => unfinished(awaited_names()),
        };
    };
    let verdict = ci_status.judge(rules, &awaited);
    let is_waiting = matches!(verdict, CiVerdict::Pending(_) | CiVerdict::Stalled(_));
    let dispatch = Action::Landing(LandingAction::DispatchCi);
    let may_dispatch = rules.managed_by.is_some() && !facts.untrusted;
    if is_waiting && may_dispatch && !facts.tried.contains(&dispatch) {
        return dispatch;
    }
    match (verdict, approval) {
        (CiVerdict::Pending(_), _) if rules.waits && !ci_status.time_left(rules).is_zero() => {
            Action::Landing(LandingAction::AwaitCi)
        }
        (CiVerdict::Stalled(jobs), _)
            if rules.waits || jobs.iter().any(|job| awaited.contains(&job.name.as_str())) =>
        {
            Action::Stop(Stop::CiStalled(jobs))
        }
        (CiVerdict::Red(jobs), _) if rules.waits => Action::Stop(Stop::CiFailed {
            jobs,
            on_base: false,
        }),
        (CiVerdict::Inherited(jobs), approval) if rules.merges || approval.is_none() => {
            Action::Stop(Stop::CiFailed {
                jobs,
                on_base: true,
            })
        }
        (CiVerdict::Green | CiVerdict::NoCi, Some(approval)) if rules.merges => {
            match facts.refusals.last() {
                Some(last) if !last.may_pass || facts.refusals.len() >= rules.merge_attempts => {
                    Action::Stop(Stop::Unmerged(last.reason.clone()))
                }
                _ => Action::Landing(LandingAction::Merge(Clearance::new(&approval))),
            }
        }
        (CiVerdict::Pending(names), approval) if rules.waits || approval.is_none() => {
            unfinished(names)
        }
        (CiVerdict::NotRun(names), approval) if rules.waits || approval.is_none() => {
            Action::Stop(Stop::CiNotRun(names))
        }
        (_, Some(approval)) => Action::Stop(Stop::Approved(approval)),
        (_, None) => unfinished(awaited_names()),
    }
}
