//! The rules. No I/O, no async, no clock.
//!
//! [`Record`]s fold into a [`State`]; [`next`] reads it with the observed [`Facts`] and the
//! [`Policy`] and returns every [`Action`] now due. Judgements that need the code itself are made
//! once, by the functions in [`judge`], and stored in the record.

pub mod bots;
pub mod ci;
pub mod comment_command;
pub mod commit_message;
pub mod containment;
pub mod coverage;
pub mod diff;
pub mod discussion;
mod event;
pub mod flow;
pub mod judge;
pub mod phases;
pub mod plan;
mod records;
mod rules;
mod status;
#[cfg(test)]
mod tests;
pub mod timing;

pub use event::{Event, PaneRef, Role, Seating};
pub use records::carrying::{CarriedFrom, CarriedItem, ReviewTerms};
pub use records::check::*;
pub use records::decision::*;
pub use records::fault::*;
pub use records::finding::{
    Anchor, Concern, Finding, FollowUpReason, Origin, Posting, Severity, Standing,
};
pub use records::id_text;
pub use records::names::{FlowId, ItemId, RecordId, RequirementId, SeatName, Sha, Subject};
pub use records::record::*;
pub use records::recorded_policy::RecordedPolicy;
pub use records::requirement::{Compliance, Requirement, RequirementAnswer, Source};
pub use records::usage::{Call, Usage, micros};
pub use rules::action::{Action, BotAction, Due, DueWork, LandingAction, Task};
pub use rules::budget::Budget;
pub use rules::carry;
pub use rules::facts::Facts;
pub use rules::failover;
pub use rules::landing::{ChangeRequest, Clearance, Refusal};
pub use rules::next::next;
pub use rules::policy::{Carrying, Mode, Pick, Policy, SubjectKind};
pub use rules::prediction::{immediate_stop, is_coming};
pub use rules::stop::Stop;
pub use rules::stop_reason::{Remedy, StopReason};
pub use rules::undone::UndoneFix;
pub use status::approval::Approval;
pub use status::fixes::MadeFix;
pub use status::head::{HeadStatus, Overruling, RoundState};
pub use status::item::{Item, ItemKind, Report, Status};
pub use status::round::Round;
pub use status::scorecard;
pub use status::state::{Damage, State};
