//! What the concurrent tasks of a run share, and what each hands back.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use tokio::sync::Semaphore;

use super::scope::{Patterns, Scope, base_of};
use crate::config::Settings;
use crate::engine::judge::duplicate::Whereabouts;
use crate::engine::{Call, Entry, FailedTurn, Fault, ItemId, Policy, RecordId, Role, Standing, State, Subject};
use crate::git::{Identity, Mirror, Pool, Slot};
use crate::prompt::{Brief, Context, ItemBrief, ReplyKind};
use crate::seat::{Desk, Request, Seat};
use crate::text::digest;

/// Made once, when a run first has work to do.
pub(super) struct Workshop {
    pub desk: Desk,
    pub mirror: Rc<Mirror>,
    pub scope: Rc<Scope>,
    pub generated: Patterns,
    pub context: Context,
    pub identity: Identity,
    /// Bounds the reviewer calls and reproductions that run at once.
    pub jobs: Semaphore,
}

/// The run as it stood when a task was started.
#[derive(Clone)]
pub(super) struct Stage {
    pub workshop: Rc<Workshop>,
    pub state: Rc<State>,
    pub subject: Subject,
    pub policy: Rc<Policy>,
}

/// A task's result, for the driver to record.
pub(super) struct Done {
    pub id: RecordId,
    pub entry: Entry,
    /// The journal's turns that the record makes unnecessary.
    pub turns: Vec<String>,
    /// For a review: where earlier items stand now.
    pub whereabouts: Whereabouts,
}

impl Done {
    pub fn new(id: RecordId, entry: Entry, turns: Vec<String>) -> Self {
        Self { id, entry, turns, whereabouts: Whereabouts::new() }
    }
}

impl Stage {
    pub fn standing(&self) -> Standing<'_> {
        Standing::new(&self.state, &self.subject, &self.policy)
    }

    pub fn settings(&self) -> &Settings {
        &self.workshop.desk.settings
    }

    /// Identifies something about this round's subject.
    pub fn key(&self, fields: &[&str]) -> String {
        let standing = self.standing();
        let round = format!("{} {}", standing.round_number(), serde_json::json!(standing.recorded_subject()));
        digest(&[&[round.as_str()], fields].concat())
    }

    /// A request about `items`. `distinction` tells it from others to the same seat in this round.
    pub fn request(&self, seat: &Seat, role: Role, items: &[ItemBrief], distinction: &str) -> Request {
        let open_items: Vec<ItemId> = items.iter().map(|item| item.id.clone()).collect();
        Request {
            key: self.key(&[
                &role.to_string(),
                seat.name.as_str(),
                &seat.spec.to_string(),
                &crate::text::list(&open_items),
                distinction,
            ]),
            label: seat.name.to_string(),
            kind: if matches!(role, Role::Coder | Role::Triage) {
                ReplyKind::CoderFollowup
            } else {
                ReplyKind::PrReview
            },
            role,
            round: self.standing().round_number(),
            open_items,
            files: Vec::new(),
            prompt: String::new(),
        }
    }

    pub fn brief<'a>(&'a self, workdir: &'a std::path::Path, open_items: &'a [ItemBrief]) -> Brief<'a> {
        let (context, round) = (&self.workshop.context, self.standing().round_number());
        Brief { context, round, base: base_of(&self.subject), head: &self.subject.head, workdir, open_items }
    }

    /// Where the user wants this seat's checkouts, if anywhere.
    pub fn own_home(&self, seat: &Seat) -> Option<PathBuf> {
        let repository = self.workshop.mirror.home().file_name()?;
        seat.settings.dir.as_ref().map(|dir| dir.join(repository))
    }

    /// A throwaway checkout of the subject.
    pub async fn reading_room(&self, seat: &Seat) -> Result<Slot> {
        let home = self.own_home(seat).unwrap_or_else(|| self.workshop.mirror.home().into());
        Pool::for_readers(&home).take(&self.workshop.mirror, &self.subject.head, seat.hidden_files()).await
    }

    /// The same failure in the same round is recorded once, however often it is met.
    pub fn failed(&self, call: Call, fault: Fault) -> Done {
        let id = RecordId::new(self.key(&[
            "failed",
            call.seat.as_str(),
            &format!("{:?} {:?}", fault.cause, fault.resume_at),
        ]));
        Done::new(id, Entry::FailedTurn(FailedTurn { call, fault }), Vec::new())
    }
}
