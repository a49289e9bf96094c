//! The result object. Its keys are public: docs/results.md lists them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use super::messages::{Explanation, approval};
use super::threads::ThreadsView;
use super::views::{
    CarriedView, CheckView, CiView, DamageView, FailureView, FileView, FollowUpsView, ItemView,
    OpenThreadView, OverrulingView, RoundView, UsageReport,
};
use super::{Commands, Ending, OpeningView, StopReason};
use crate::engine::{
    FailedTurn, HeadStatus, ItemId, Review, RoundState, SeatName, Sha, Status, Stop, SubjectKind,
};
use crate::error::FailureKind;
use crate::text::{head, list};

#[derive(Debug, Clone, Serialize)]
pub struct Outcome {
    pub target: String,
    pub state: RoundState,
    pub stop_reason: Option<StopReason>,
    pub message: String,
    pub ready_to_merge: bool,
    pub round_number: u32,
    pub head_sha: Sha,
    pub base_sha: Option<Sha>,
    pub blocking_items: Vec<ItemView>,
    pub follow_ups: Vec<ItemView>,
    pub resolved_items: Vec<ItemView>,
    pub dismissed_items: Vec<ItemView>,
    pub completed_reviewers: Vec<SeatName>,
    pub approved_reviewers: Vec<SeatName>,
    pub overruled: Vec<OverrulingView>,
    /// The reviews of this head that were made of the same change elsewhere, or earlier.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub carried_reviews: Vec<CarriedView>,
    /// The people with write access whose latest review on GitHub requests changes.
    pub changes_requested_by: Vec<String>,
    /// What those people have asked for, and the coder has answered.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub answered_requests: Vec<ItemView>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub open_threads: Vec<OpenThreadView>,
    pub unavailable_reviewers: Vec<SeatName>,
    /// The seats that wait for the host's answer.
    pub pending_reviewers: Vec<SeatName>,
    pub missing_reviewers: Vec<SeatName>,
    pub same_vendor: bool,
    pub stand_ins: BTreeMap<SeatName, SeatName>,
    pub failures: Vec<FailureView>,
    pub unreviewed_files: BTreeSet<String>,
    pub excluded_files: BTreeSet<String>,
    pub named_files: BTreeSet<String>,
    pub tests: Option<CheckView>,
    pub ci: Option<CiView>,
    pub usage: UsageReport,
    pub rounds: Vec<RoundView>,
    pub damage: Vec<DamageView>,
    pub notes: Vec<String>,
    pub log_dir: Option<PathBuf>,
    pub resume_at: Option<Timestamp>,
    pub next_command: Option<String>,
    pub merge_command: Option<String>,
    /// Brings the user's clone up to the fixes that were pushed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_command: Option<String>,
    pub request_dir: Option<PathBuf>,
    pub question: Option<String>,
    pub plan_hash: Option<String>,
    /// The comment that holds an issue's latest plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved_followups: Option<FollowUpsView>,
    #[serde(flatten)]
    pub threads: Option<ThreadsView>,
    /// `pr` and `pr_url` name the pull request that an issue has led to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pr: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pr_url: Option<String>,
    /// Only `work` sets `plan_file` and `changed_files`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan_file: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_files: Option<Vec<FileView>>,
    /// What the run's fixes changed, if this command made any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixed_files: Vec<FileView>,
    /// The arguments that name the target to `show` and `undo`, with a leading blank. `None` if those cannot reach it.
    #[serde(skip)]
    pub steer_args: Option<String>,
    /// Only `review` sets this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewing: Option<OpeningView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Outcome {
    /// With no `ending`, the run could go on.
    pub fn new(
        target: &str,
        head_status: &HeadStatus<'_>,
        ending: Option<&Ending>,
        commands: &Commands,
    ) -> Self {
        let state = head_status.state;
        let explanation = ending.map_or_else(
            || unfinished(head_status, commands),
            |ending| ending.explain(head_status, commands),
        );
        let failure = if let Some(Ending::Failed(failure)) = ending {
            Some(failure)
        } else {
            None
        };
        // A run that was cut short has not confirmed its approval in the ledger and on the live
        // head, so that approval does not count.
        let is_confirmed = matches!(ending, None | Some(Ending::Stop(_)));
        let items = |wanted: fn(Status) -> bool| {
            let mut items: Vec<ItemView> = state
                .items
                .iter()
                .filter(|item| wanted(head_status.status(item)))
                .map(|item| ItemView::new(item, head_status))
                .collect();
            items.sort_by_key(|item| std::cmp::Reverse(item.severity));
            items
        };
        let owned = |names: Vec<&SeatName>| names.into_iter().cloned().collect::<Vec<_>>();
        let reviews = head_status.round.map_or(&[][..], |round| &round.reviews);
        let files =
            |of: fn(&Review) -> &Vec<String>| reviews.iter().flat_map(of).cloned().collect();
        let missing = owned(head_status.missing_reviewers());
        let failures = head_status.failures().iter().filter(|turn| {
            missing.contains(&turn.call.seat)
                || !head_status.policy.reviewers.contains(&turn.call.seat)
        });
        let has_tried = |seat: &&SeatName| {
            failures.clone().any(|turn| turn.call.seat == **seat)
                || reviews.iter().any(|review| review.call.seat == **seat)
        };
        let pending = if let Some(Ending::Stop(Stop::Host(seats))) = ending {
            seats.clone()
        } else {
            Vec::new()
        };
        let awaits_ci = matches!(ending, Some(Ending::Stop(stop)) if stop.is_held_by_ci());
        let is_plan = head_status.policy.subject_kind == SubjectKind::Plan;
        let plan = if is_plan {
            state.plan().map(|(hash, _)| hash)
        } else {
            head_status.subject.plan.as_ref()
        };
        let round_state = match head_status.round_state() {
            _ if !pending.is_empty() => RoundState::Pending,
            RoundState::Approved if !is_confirmed => RoundState::Incomplete,
            round_state => round_state,
        };
        Self {
            target: target.to_owned(),
            state: round_state,
            stop_reason: explanation.reason,
            message: approval::with_unsupported_objections(explanation.message, head_status),
            ready_to_merge: is_confirmed
                && !is_plan
                && !awaits_ci
                && head_status.approval().is_some(),
            round_number: state.last_round_number(),
            head_sha: head_status.subject.head.clone(),
            base_sha: head_status.subject.base.clone(),
            blocking_items: items(|status| status == Status::Open),
            follow_ups: items(|status| matches!(status, Status::FollowUp(_))),
            resolved_items: items(|status| status == Status::Resolved),
            dismissed_items: items(|status| status == Status::Dismissed),
            completed_reviewers: owned(head_status.completed_reviewers()),
            approved_reviewers: owned(head_status.approved_reviewers()),
            overruled: head_status
                .overrulings()
                .into_iter()
                .map(OverrulingView::from)
                .collect(),
            carried_reviews: reviews.iter().filter_map(CarriedView::of).collect(),
            changes_requested_by: Vec::new(),
            answered_requests: (state.items.iter())
                .filter(|item| item.request.as_ref().is_some_and(|it| !it.is_lifted))
                .filter(|item| head_status.status(item) == Status::LeftToRequester)
                .map(|item| ItemView::new(item, head_status))
                .collect(),
            open_threads: Vec::new(),
            pull_command: None,
            plan_url: None,
            unavailable_reviewers: missing
                .iter()
                .filter(has_tried)
                .filter(|seat| !pending.contains(seat))
                .cloned()
                .collect(),
            pending_reviewers: pending
                .iter()
                .filter(|seat| head_status.policy.reviewers.contains(seat))
                .cloned()
                .collect(),
            stand_ins: state.recorded_policy().stand_ins,
            same_vendor: state.recorded_policy().same_vendor,
            failures: failures.clone().map(FailureView::from).collect(),
            unreviewed_files: reviews
                .iter()
                .filter(|review| missing.contains(&review.call.seat))
                .flat_map(|review| review.unreviewed_files.clone())
                .collect(),
            excluded_files: files(|review| &review.excluded_files),
            named_files: files(|review| &review.named_files),
            tests: head_status.gate().map(CheckView::from),
            ci: None,
            usage: UsageReport::new(head_status.state.calls.iter().map(|(_, call)| call)),
            rounds: RoundView::all(head_status),
            damage: state
                .damage
                .iter()
                .map(|damage| DamageView {
                    url: damage.place.clone(),
                    problem: damage.problem.clone(),
                })
                .collect(),
            notes: Vec::new(),
            log_dir: None,
            resume_at: match (ending, failure.map(|failure| failure.kind)) {
                (Some(Ending::Stop(Stop::Quota(time))), _) => *time,
                (_, Some(FailureKind::RateLimited(time))) => Some(time),
                _ => failures.filter_map(|turn| turn.fault.resume_at).max(),
            },
            missing_reviewers: missing,
            next_command: explanation.next_command,
            merge_command: None,
            request_dir: None,
            question: state.open_question().map(|question| question.text.clone()),
            plan_hash: plan.map(|hash| head(hash.as_str(), 16).to_owned()),
            approved_followups: None,
            threads: None,
            pr: None,
            pr_url: None,
            plan_file: None,
            changed_files: None,
            fixed_files: Vec::new(),
            steer_args: None,
            reviewing: None,
            error: failure.map(|failure| failure.message.clone()),
            hint: failure.map(|failure| failure.hint.clone()),
        }
    }

    /// Notes the pull request that holds the first code.
    pub fn hand_off(&mut self, number: u32, url: &str, head: &Sha) {
        self.pr = Some(number);
        self.pr_url = Some(url.to_owned());
        self.head_sha = head.clone();
        if self.stop_reason == Some(StopReason::Done) {
            self.message = format!("The work is in pull request #{number}: {url}");
        }
    }

    /// Adds the turns that were never started, and so are not in the ledger.
    pub fn add_withheld<'a>(&mut self, turns: impl Iterator<Item = &'a FailedTurn>) {
        for turn in turns {
            let seat = &turn.call.seat;
            if self.failures.iter().all(|failure| failure.agent != *seat) {
                self.failures.push(turn.into());
                if self.missing_reviewers.contains(seat) {
                    self.unavailable_reviewers.push(seat.clone());
                }
            }
        }
    }

    /// For each of these dismissed items that groups several findings, a line for each finding.
    pub fn what_dismissals_cover(&self, items: &[ItemId]) -> String {
        let is_named = |item: &&ItemView| {
            item.findings
                .iter()
                .any(|finding| items.contains(&finding.finding_id))
        };
        let grouping = self
            .dismissed_items
            .iter()
            .filter(is_named)
            .filter(|item| !item.further.is_empty());
        let mut lines = String::new();
        for item in grouping {
            for finding in &item.findings {
                lines += &format!(
                    "{} covers: {} ({})\n",
                    item.item_id, finding.title, finding.reviewer
                );
            }
        }
        lines
    }

    pub fn await_host(&mut self, dir: &Path, command: String) {
        self.message += &format!(
            " Answer {} in host-review.md beside it.",
            dir.join("prompt.md").display()
        );
        self.request_dir = Some(dir.to_owned());
        self.next_command = Some(command);
    }

    /// The exit code from the table in docs/results.md. A run with no stop reason could go on, so
    /// it exits as not approved (4) or not finished (6).
    pub fn exit_code(&self) -> u8 {
        match self.stop_reason {
            Some(reason) => reason.exit_code(),
            None if self.error.is_some() || !self.damage.is_empty() => 1,
            None if self.ready_to_merge => 0,
            None if self.state == RoundState::Blocking
                || self.tests.as_ref().is_some_and(|tests| !tests.passed) =>
            {
                4
            }
            None => 6,
        }
    }
}

fn unfinished(head_status: &HeadStatus<'_>, commands: &Commands) -> Explanation {
    let head = head_status.subject_name();
    let missing = head_status.missing_reviewers();
    let open = head_status.open_items();
    let message = if head_status.state.rounds.is_empty() || head_status.is_unwritten() {
        "Nothing has been reviewed yet.".to_owned()
    } else if !missing.is_empty() {
        format!("{head} has not been reviewed by {}.", list(missing))
    } else if !open.is_empty() {
        format!(
            "Open on {head}: {}.",
            list(open.iter().map(|item| &item.id))
        )
    } else if head_status.approval().is_some() {
        format!("{head} is approved.")
    } else {
        format!("The tests have not passed on {head}.")
    };
    let awaits_coder = head_status.missing_reviewers().is_empty()
        && open
            .iter()
            .any(|item| item.is_pressed(head_status.position));
    let next_command = if awaits_coder {
        &commands.fix
    } else {
        &commands.again
    };
    Explanation {
        reason: None,
        message,
        next_command: Some(next_command.clone()),
    }
}
