//! What a seat is asked, and how a request and its reply are kept in the journal.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::reply::Asked;
use crate::engine::{Call, ItemId, RequirementId, Role, SeatName, Sha};
use crate::process::Environment;
use crate::prompt::{ReplyKind, Strictness};
use crate::store::Journal;
use crate::text::Secrets;

#[derive(Debug, Clone)]
pub struct Request {
    /// Stands for the request's inputs. While a reply is saved under it, nobody is asked again.
    pub key: String,
    /// The turn's name in the progress display.
    pub label: String,
    pub kind: ReplyKind,
    pub role: Role,
    pub round: u32,
    pub open_items: Vec<ItemId>,
    /// The other items that a reviewer may object to.
    pub other_items: Vec<ItemId>,
    pub files: Vec<String>,
    pub requirements: Vec<RequirementId>,
    pub prompt: String,
    /// The commit, or the hash of the text, that the request is about.
    pub head: Sha,
    /// A debater is given its CLI's web search.
    pub may_search: bool,
    /// Files for the host's folder, by name.
    pub attachments: Vec<(&'static str, String)>,
    /// Makes the tests that a coder runs use the code in its checkout.
    pub environment: Environment,
}

impl Request {
    pub fn new(
        key: String,
        seat: &SeatName,
        kind: ReplyKind,
        role: Role,
        round: u32,
        head: Sha,
    ) -> Self {
        Self {
            key,
            label: seat.to_string(),
            kind,
            role,
            round,
            open_items: Vec::new(),
            other_items: Vec::new(),
            files: Vec::new(),
            requirements: Vec::new(),
            prompt: String::new(),
            head,
            may_search: false,
            attachments: Vec::new(),
            environment: Environment::default(),
        }
    }

    pub(super) fn asked<'a>(&'a self, secrets: &'a Secrets) -> Asked<'a> {
        Asked {
            open_items: &self.open_items,
            other_items: &self.other_items,
            requirements: &self.requirements,
            secrets,
        }
    }

    /// What a seat finds in `request.json`.
    pub(super) fn description(&self) -> Value {
        json!({
            "kind": self.kind, "role": self.role, "round_number": self.round, "open_items": self.open_items,
            "files": self.files, "requirements": self.requirements,
            "schema": self.kind.schema(&self.open_items, Strictness::Lenient),
        })
    }
}

/// A reply in the journal.
#[derive(Serialize, Deserialize)]
pub(super) struct SavedReply {
    pub call: Call,
    pub text: String,
    pub repaired: Option<String>,
}

/// A request whose reply will be handed in from outside: by the host, or corrected by hand.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SavedRequest {
    pub run: PathBuf,
    pub key: String,
    pub kind: ReplyKind,
    pub open_items: Vec<ItemId>,
    #[serde(default)]
    pub other_items: Vec<ItemId>,
    pub call: Call,
    #[serde(default)]
    pub role: Option<Role>,
    #[serde(default)]
    pub round: u32,
    #[serde(default)]
    pub head: Sha,
    #[serde(default)]
    pub requirements: Vec<RequirementId>,
}

impl SavedRequest {
    /// The files of a folder for `retry-validate`.
    pub const FILE: &str = "request.json";
    pub const REPLY_FILE: &str = "raw.md";

    pub(super) fn new(journal: &Journal, request: &Request, call: Call) -> Self {
        let Request {
            key,
            kind,
            open_items,
            other_items,
            role,
            round,
            head,
            requirements,
            ..
        } = request.clone();
        Self {
            run: journal.dir().into(),
            key,
            kind,
            open_items,
            other_items,
            call,
            role: Some(role),
            round,
            head,
            requirements,
        }
    }

    pub fn asked<'a>(&'a self, secrets: &'a Secrets) -> Asked<'a> {
        Asked {
            open_items: &self.open_items,
            other_items: &self.other_items,
            requirements: &self.requirements,
            secrets,
        }
    }

    pub fn journal(&self) -> Journal {
        Journal::at(self.run.clone())
    }

    /// Makes `text` the answer that the run collects.
    pub fn submit(&self, text: String) -> Result<()> {
        self.journal().save_turn(
            &self.key,
            &SavedReply {
                call: self.call.clone(),
                text,
                repaired: None,
            },
        )
    }

    /// What was submitted, and by whom.
    pub fn submitted(&self) -> Result<Option<(Call, String)>> {
        Ok(self
            .journal()
            .turn::<SavedReply>(&self.key)?
            .map(|saved| (saved.call, saved.text)))
    }
}
