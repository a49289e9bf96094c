//! What the concurrent tasks of a run share, and what each hands back.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use tokio::sync::Semaphore;

use super::committing::house_rules::HouseRules;
use super::gate_env::GateEnv;
use crate::config::Settings;
use crate::engine::bots::Opinions;
use crate::engine::judge::duplicate::ItemLines;
use crate::engine::{
    Call, Cause, Entry, FailedTurn, Fault, HeadStatus, ItemId, Policy, Question, RecordId, Role,
    Sha, State, Subject, SubjectKind, id_text,
};
use crate::gate::Revision;
use crate::git::{Identity, Mirror, Pool, Slot};
use crate::prompt::{Brief, Context, ItemBrief, ReplyKind};
use crate::seat::{Request, Seat, TurnRunner};
use crate::text::{digest, list, sorted_json};
use crate::workflow::session::scope::{ChangeScope, base_of};
use crate::{ledger, prompt};

/// Made once, when a run first has work to do.
pub struct RunResources {
    pub turn_runner: TurnRunner,
    pub mirror: Rc<Mirror>,
    pub scope: Rc<ChangeScope>,
    /// The prompts' context as of the first task. [`TaskContext::context`] is the current one.
    pub context: Context,
    pub identity: Identity,
    pub house_rules: HouseRules,
    /// Bounds the reviewer calls and reproductions that run at once.
    pub jobs: Semaphore,
    pub gate_env: GateEnv,
}

/// The run as it stood when a task was started.
#[derive(Clone)]
pub struct TaskContext {
    pub resources: Rc<RunResources>,
    pub state: Rc<State>,
    pub subject: Subject,
    pub policy: Rc<Policy>,
    pub context: Rc<Context>,
    /// The commit that the seats get a checkout of: the head, or for a plan the base.
    pub commit: Sha,
    pub base_tip: Sha,
    /// The user's own working tree, in which the host works.
    pub own_tree: PathBuf,
    /// Tells the host how to get its work to us.
    pub handover: String,
    pub opinions: Opinions,
}

/// A task's result, for the driver to record.
pub struct TaskResult {
    pub id: RecordId,
    pub entry: Entry,
    /// The journal's turns that the record makes unnecessary.
    pub turns: Vec<String>,
    /// For a review: where earlier items stand now.
    pub item_lines: ItemLines,
}

impl TaskResult {
    pub fn new(id: RecordId, entry: Entry, turns: Vec<String>) -> Self {
        Self {
            id,
            entry,
            turns,
            item_lines: ItemLines::new(),
        }
    }
}

impl RunResources {
    /// The folder of this seat's checkouts, if it does not use the shared pool. The host has its own, since its
    /// checkouts must stay as they are until it answers.
    pub fn own_home(&self, seat: &Seat) -> Option<PathBuf> {
        if seat.is_host() {
            return Some(self.turn_runner.journal.host_checkouts());
        }
        let repository = self.mirror.home().file_name()?;
        seat.settings.dir.as_ref().map(|dir| dir.join(repository))
    }

    /// A throwaway checkout.
    pub async fn readers_checkout(&self, seat: &Seat, commit: &Sha) -> Result<Slot> {
        let home = self
            .own_home(seat)
            .unwrap_or_else(|| self.mirror.home().into());
        Pool::for_readers(&home)
            .take(&self.mirror, commit, &seat.hidden_files())
            .await
    }
}

impl TaskContext {
    pub fn head_status(&self) -> HeadStatus<'_> {
        HeadStatus::new(&self.state, &self.subject, &self.policy)
    }

    pub fn settings(&self) -> &Settings {
        &self.resources.turn_runner.settings
    }

    pub fn revision<'a>(&'a self, commit: &'a Sha) -> Revision<'a> {
        Revision {
            commit,
            base_tip: &self.base_tip,
        }
    }

    /// A hash of `fields` together with this round's number and subject.
    pub fn key(&self, fields: &[&str]) -> String {
        let head_status = self.head_status();
        let round = format!(
            "{} {}",
            head_status.round_number(),
            sorted_json(&head_status.recorded_subject())
        );
        digest(&[&[round.as_str()], fields].concat())
    }

    /// A request about `items`. `distinction` tells it from others to the same seat in this round.
    pub fn request(
        &self,
        seat: &Seat,
        role: Role,
        items: &[ItemBrief],
        distinction: &str,
    ) -> Result<Request> {
        let open_items: Vec<ItemId> = items.iter().map(|item| item.id.clone()).collect();
        let key = self.key(&[
            &role.to_string(),
            seat.name.as_str(),
            &seat.spec.to_string(),
            &list(&open_items),
            distinction,
        ]);
        let head_status = self.head_status();
        let kind = match (role, head_status.is_unwritten()) {
            (Role::Planner, true) => ReplyKind::PlanState,
            (Role::Planner, false) => ReplyKind::PlanRevision,
            (Role::Coder, true) => ReplyKind::IssueImplementation,
            (Role::Coder | Role::Triage, _) => ReplyKind::CoderFollowup,
            (Role::Reviewer, _) if self.policy.subject_kind == SubjectKind::Plan => {
                ReplyKind::PlanReview
            }
            _ => ReplyKind::PrReview,
        };
        let mut attachments = Vec::new();
        if seat.is_host() {
            attachments = prompt::attachments(&self.context)?;
            attachments.extend(self.plan().map(|plan| ("plan.md", plan + "\n")));
        }
        let mut other_items = Vec::new();
        if role == Role::Reviewer {
            other_items = head_status
                .items_of_earlier_rounds()
                .map(|item| item.id.clone())
                .collect();
            other_items.retain(|id| !open_items.contains(id));
        }
        Ok(Request {
            open_items,
            other_items,
            requirements: self.subject.requirements.clone(),
            attachments,
            ..Request::new(
                key,
                &seat.name,
                kind,
                role,
                head_status.round_number(),
                self.subject.head.clone(),
            )
        })
    }

    /// A text that changes whenever a person decides or answers, so that the planner or coder is then asked anew.
    pub fn since_decisions(&self) -> String {
        let decisions = self
            .head_status()
            .round
            .map_or(0, |round| round.decisions.len());
        match self.context.answers.len() {
            0 => decisions.to_string(),
            answers => format!("{decisions} {answers}"),
        }
    }

    pub fn may_ask(&self) -> bool {
        self.state.clarifications.len() < self.settings().max_clarification_rounds
    }

    /// The plan under review, without its markers.
    pub fn plan(&self) -> Option<String> {
        if self.policy.subject_kind != SubjectKind::Plan {
            return None;
        }
        let (_, text) = self.state.plan()?;
        Some(ledger::plan::readable(text))
    }

    pub fn brief<'a>(
        &'a self,
        workdir: &'a std::path::Path,
        open_items: &'a [ItemBrief],
    ) -> Brief<'a> {
        let round = self.head_status().round_number();
        Brief {
            context: &self.context,
            round,
            base: base_of(&self.subject),
            head: &self.commit,
            workdir,
            open_items,
        }
    }

    pub async fn readers_checkout(&self, seat: &Seat) -> Result<Slot> {
        self.resources.readers_checkout(seat, &self.commit).await
    }

    /// The result of a turn that asked a question instead of doing the work. Past the limit on questions, the turn
    /// counts as no progress.
    pub fn asked(&self, fingerprint: String, call: Call, text: String, key: String) -> TaskResult {
        let entry = if self.may_ask() {
            Entry::Question(Question { call, text })
        } else {
            Entry::FailedTurn(FailedTurn {
                call,
                fault: Fault::new(Cause::NoProgress, text),
            })
        };
        TaskResult::new(
            RecordId::of(&[&fingerprint, &self.may_ask().to_string()]),
            entry,
            vec![key],
        )
    }

    /// The same failure in the same round is recorded once, however often it is met.
    pub fn failed(&self, call: Call, fault: Fault) -> TaskResult {
        let id =
            RecordId::new(self.key(&["failed", call.seat.as_str(), &id_text::of_fault(&fault)]));
        TaskResult::new(
            id,
            Entry::FailedTurn(FailedTurn { call, fault }),
            Vec::new(),
        )
    }
}
