//! The entries of a ledger. Their serde form is the `ext` format of docs/formats.md: add fields with
//! defaults, and never rename one.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::engine::{
    Call, CarriedFrom, Check, CheckResult, Decider, Decision, FailedTurn, Finding, ItemId,
    RecordId, RecordedPolicy, RequirementAnswer, ReviewTerms, SeatName, Severity, Sha, Subject,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub id: RecordId,
    pub round: u32,
    pub subject: Subject,
    /// Absent from coding-review-agent-loop's records and from a person's decisions.
    #[serde(rename = "policy")]
    pub recorded_policy: Option<RecordedPolicy>,
    /// The items that were open when the round began, as the writer saw them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub carried: Vec<Carried>,
    /// For each item id that the record mentions, which item the writer meant: the id of the record
    /// that raised it, and its place there. Two machines can give one id to different items.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub refers: BTreeMap<ItemId, String>,
    #[serde(flatten)]
    pub entry: Entry,
}

impl Record {
    pub fn new(id: RecordId, round: u32, subject: Subject, entry: Entry) -> Self {
        Self {
            id,
            round,
            subject,
            recorded_policy: None,
            carried: Vec::new(),
            refers: BTreeMap::new(),
            entry,
        }
    }

    /// The earlier items that the record mentions.
    pub(in crate::engine) fn mentions(&self) -> Vec<&ItemId> {
        let mut ids: Vec<&ItemId> = self.carried.iter().map(|carried| &carried.id).collect();
        match &self.entry {
            Entry::Review(review) => ids.extend(
                review
                    .rulings
                    .iter()
                    .map(|ruling| &ruling.item)
                    .chain(review.raised.same_as.values())
                    .chain(review.merges.keys())
                    .chain(review.merges.values()),
            ),
            Entry::Fix(fix) => {
                ids.extend(fix.response.answers.iter().map(|answer| &answer.item));
                ids.extend(
                    fix.reversal
                        .iter()
                        .flat_map(|reversal| &reversal.earlier_items),
                );
            }
            Entry::Guard(raised) => ids.extend(raised.same_as.values()),
            Entry::Check(CheckResult {
                check: Check::Repro(item),
                ..
            }) => ids.push(item),
            Entry::Decision(decision) => ids.extend(decision.choice.item()),
            Entry::Triage(_) | Entry::Check(_) | Entry::FailedTurn(_) | Entry::Question(_) => {}
        }
        ids
    }
}

/// Enough of an open item to keep it alive if the record that raised it is lost.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Carried {
    pub id: ItemId,
    pub reviewer: SeatName,
    pub round: u32,
    pub severity: Severity,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Entry {
    Review(Review),
    /// The coder's work. It opens the round that reviews it.
    Fix(Fix),
    /// The coder's opinion of the findings, with nothing changed.
    Triage(Response),
    /// Items that no reviewer raised: what the test-tamper guard noticed, what was left open elsewhere, or the changes
    /// that a person requests.
    Guard(Raised),
    Check(CheckResult),
    FailedTurn(FailedTurn),
    Decision(Decision),
    Question(Question),
}

impl Entry {
    pub fn call(&self) -> Option<&Call> {
        match self {
            Self::Review(Review { call, .. })
            | Self::Fix(Fix {
                response: Response { call, .. },
                ..
            })
            | Self::Triage(Response { call, .. })
            | Self::FailedTurn(FailedTurn { call, .. })
            | Self::Question(Question { call, .. })
            | Self::Decision(Decision {
                by: Decider::Arbiter(call),
                ..
            }) => Some(call),
            Self::Guard(_) | Self::Check(_) | Self::Decision(_) => None,
        }
    }
}

/// For each open item that an agent calls a duplicate, the other open item that it repeats.
pub type Merges = BTreeMap<ItemId, ItemId>;

/// A planner or coder cannot go on without a person's answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub call: Call,
    pub text: String,
}

/// New findings.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Raised {
    pub findings: Vec<Finding>,
    /// For each duplicate among them, the earlier item.
    #[serde(default)]
    pub same_as: BTreeMap<ItemId, ItemId>,
    /// Set in a guard's record if these are no hits, but the items that another target's ledger has left open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left_open_on: Option<String>,
    /// Set in a guard's record if these are no hits, but the changes that a person requests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requested_in: Option<PersonsReview>,
}

/// A review that a person has made on GitHub.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PersonsReview {
    pub author: String,
    pub url: String,
}

impl Raised {
    /// What it means if the guard's record has no findings.
    pub const NO_HITS: &str = "the fix edits tests, and nothing shows that they check less";

    /// Who raised the items of a guard's record.
    pub fn raiser(&self) -> &str {
        match (&self.requested_in, &self.left_open_on) {
            (Some(review), _) => &review.author,
            (None, Some(_)) => "Earlier review",
            (None, None) => "Test guard",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    pub call: Call,
    /// The `MODEL@EFFORT` with which its seat was named, if any.
    pub named_model: Option<String>,
    pub summary: String,
    #[serde(flatten)]
    pub raised: Raised,
    pub rulings: Vec<Ruling>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub merges: Merges,
    /// False if the reviewer said that it did not read everything.
    pub complete: bool,
    /// The reviewer called its verdict blocking, whether or not any of its findings blocks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub says_blocking: bool,
    #[serde(default)]
    pub unreviewed_files: Vec<String>,
    /// Lock, generated and binary files that were named rather than inlined.
    #[serde(default)]
    pub named_files: Vec<String>,
    #[serde(default)]
    pub excluded_files: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "accounts")]
    pub requirement_answers: Vec<RequirementAnswer>,
    /// Absent from the reviews of plans, of bots and of other tools, which are never carried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read: Option<ReviewTerms>,
    /// Set if the reviewer was not asked, since it had reviewed the same change before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub carried_from: Option<Box<CarriedFrom>>,
    /// The user asked for this review whatever had been reviewed before.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_fresh: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ruling {
    pub item: ItemId,
    pub disposition: Disposition,
    #[serde(default)]
    pub note: String,
    /// The ruling upholds an item that was settled. The item blocks again from then on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reopens: bool,
}

impl Ruling {
    pub fn new(item: ItemId, disposition: Disposition, note: String) -> Self {
        Self {
            item,
            disposition,
            note,
            reopens: false,
        }
    }
}

/// Ordered so that the greater wins when one reviewer rules twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Disposition {
    Resolved,
    Deferred,
    Upheld,
}

impl Disposition {
    /// Reads the words of the wire format, and their obvious synonyms.
    pub fn from_word(word: &str) -> Option<Self> {
        match word.trim().to_lowercase().replace(['_', ' '], "-").as_str() {
            "resolved" => Some(Self::Resolved),
            "future" | "future-follow-up" | "deferred" => Some(Self::Deferred),
            "blocking" | "still-blocking" | "same-pr" | "same-plan" | "unresolved" | "open"
            | "upheld" => Some(Self::Upheld),
            _ => None,
        }
    }
}

impl fmt::Display for Disposition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Resolved => "resolved",
            Self::Deferred => "deferred",
            Self::Upheld => "upheld",
        })
    }
}

/// What the coder said.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Response {
    pub call: Call,
    pub summary: String,
    pub answers: Vec<Answer>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub merges: Merges,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "accounts")]
    pub requirement_answers: Vec<RequirementAnswer>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub item: ItemId,
    pub stance: Stance,
    #[serde(default)]
    pub note: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stance {
    Addressed,
    Remaining,
    Disputed,
}

impl Stance {
    /// Each stance, the list of a coder's reply that holds its items, and the map of its notes.
    pub const OF_LISTS: [(Self, &str, &str); 3] = [
        (Self::Disputed, "disputed_items", "dispute_evidence"),
        (Self::Remaining, "remaining_items", "remaining_item_notes"),
        (Self::Addressed, "addressed_items", "addressed_item_notes"),
    ];
}

impl fmt::Display for Stance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Addressed => "addressed",
            Self::Remaining => "not yet addressed",
            Self::Disputed => "disputed",
        })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fix {
    #[serde(flatten)]
    pub response: Response,
    /// The head that the coder started from, and the commit that it ended on. A rebuttal has none.
    pub commits: Option<Commits>,
    /// Somebody else changed the code meanwhile, and the new head holds both.
    #[serde(default)]
    pub merged: bool,
    /// The fix arrived as edits to the working tree, and its `commits` are on no branch.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_uncommitted: bool,
    pub reversal: Option<Reversal>,
    /// If the fix merges the base, the conflicts that had no markers. No diff shows which side of
    /// such a conflict was dropped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmarked_conflicts: Vec<String>,
    /// The whole text, if the work is a plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commits {
    pub from: Sha,
    pub to: Sha,
}

/// A fix took back what an earlier fix did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reversal {
    pub file: String,
    /// The round that the undone fix answered.
    pub round: u32,
    pub earlier_items: Vec<ItemId>,
    pub later_items: Vec<ItemId>,
}
