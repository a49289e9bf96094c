//! Identifiers, and the subject that a verdict is bound to.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(&self.0)
            }
        }
    };
}

name! {
    /// A commit id, or the hash of a plan.
    Sha
}
name! {
    /// `item-N`, or a fixed id such as the gate's.
    ItemId
}
name! {
    /// What a seat is called in the ledger: `Codex`, `Claude (opus)`, `lint`.
    SeatName
}
name! {
    /// Derived from what a record says, so that a copy has the same id and counts once.
    RecordId
}

name! {
    /// `hr-` and a hash of who signed what, where and when.
    RequirementId
}

name! {
    /// Eight hex digits.
    FlowId
}

impl Sha {
    pub fn short(&self) -> &str {
        crate::text::head(&self.0, 7)
    }
}

impl SeatName {
    pub fn of_bot(name: &str) -> Self {
        Self(format!("bot:{name}"))
    }

    /// The seat of the people with write access, whose threads are answered as a bot's are.
    pub fn people() -> Self {
        Self::new("People on GitHub")
    }

    /// Whether the seat answers on the pull request. Such a seat can only review.
    pub fn is_on_github(&self) -> bool {
        self.0.starts_with("bot:") || *self == Self::people()
    }
}

impl RecordId {
    pub fn of(fields: &[&str]) -> Self {
        Self(crate::text::digest(fields))
    }
}

impl ItemId {
    pub fn numbered(number: u64) -> Self {
        Self(format!("item-{number}"))
    }

    /// Stands in until the finding is given its number.
    pub fn unnumbered() -> Self {
        Self::numbered(0)
    }

    pub fn gate() -> Self {
        Self::new("item-test-gate")
    }

    pub fn conflict() -> Self {
        Self::new("item-merge-conflict")
    }

    /// Whether only a passing check can close the item, so that no person may dismiss it.
    pub fn needs_proof(&self) -> bool {
        *self == Self::gate() || *self == Self::conflict()
    }

    /// Numbers that do not fit 32 bits are treated as plain names, so that counting on cannot overflow.
    pub fn number(&self) -> Option<u64> {
        self.0
            .strip_prefix("item-")?
            .parse::<u32>()
            .ok()
            .map(u64::from)
    }
}

/// Exactly what is under review.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    /// A commit, a snapshot of the working tree stored as a commit, or a plan's hash.
    pub head: Sha,
    /// The merge base. Plans have none, and coding-review-agent-loop does not record it.
    pub base: Option<Sha>,
    /// The `exclude` patterns that hid a changed file from the reviewers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excluded: Vec<String>,
    /// A digest of the user's instructions. New instructions call for a new review.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// The signed requirements that the reviewers were shown. A new requirement calls for a new
    /// review.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<RequirementId>,
    /// The hash of the plan that the code was held to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<Sha>,
}

/// `base..head`, abbreviated.
impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(base) = &self.base {
            write!(formatter, "{}..", base.short())?;
        }
        formatter.write_str(self.head.short())
    }
}

impl Subject {
    pub fn head_only(head: Sha) -> Self {
        Self {
            head,
            ..Self::default()
        }
    }

    /// Whether there is no plan yet, or no commit beyond the base.
    pub fn is_empty(&self) -> bool {
        self.head.as_str().is_empty() || self.base.as_ref() == Some(&self.head)
    }

    /// Whether a verdict on `self` also holds for `live`.
    pub fn covers(&self, live: &Subject) -> bool {
        self.head == live.head && self.has_scope_of(live)
    }

    /// Whether a review of `self` covered all that a review of `live` must, the head aside: the
    /// same range, files, instructions, requirements and plan.
    pub fn has_scope_of(&self, live: &Subject) -> bool {
        // coding-review-agent-loop's records have neither a base nor a plan.
        let binds_head_only = self.base.is_none();
        let has_range = binds_head_only || self.base == live.base;
        let has_files = self
            .excluded
            .iter()
            .all(|pattern| live.excluded.contains(pattern));
        let has_instructions =
            live.instructions.is_none() || self.instructions == live.instructions;
        let has_requirements = live
            .requirements
            .iter()
            .all(|id| self.requirements.contains(id));
        let has_plan = binds_head_only || live.plan.is_none() || self.plan == live.plan;
        has_range && has_files && has_instructions && has_requirements && has_plan
    }
}
