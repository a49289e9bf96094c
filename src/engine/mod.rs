//! The rules. No I/O, no async, no clock.
//!
//! [`Record`]s fold into a [`State`]; [`next`] reads it with the observed [`Facts`] and the
//! [`Policy`] and returns every [`Action`] now due. Judgements that need the code itself are made
//! once, by the functions in [`judge`], and stored in the record.

pub mod bots;
mod budget;
mod check;
pub mod ci;
pub mod containment;
pub mod coverage;
mod decision;
pub mod diff;
pub mod discussion;
mod event;
mod fault;
mod finding;
pub mod flow;
mod foresight;
pub mod id_text;
mod item;
pub mod judge;
mod landing;
mod names;
mod next;
pub mod phases;
pub mod plan;
mod policy;
mod record;
mod requirement;
pub mod scorecard;
mod standing;
mod state;
#[cfg(test)]
mod tests;
pub mod timing;
mod usage;

pub use budget::Budget;
pub use check::*;
pub use decision::*;
pub use event::{Event, PaneRef, Role, Seating};
pub use fault::*;
pub use finding::{Anchor, Concern, Finding, Leniency, Origin, Posting, Severity};
pub use foresight::is_coming;
pub use item::{Item, ItemKind, Report, Status};
pub use landing::{ChangeRequest, Clearance, Refusal};
pub use names::{FlowId, ItemId, RecordId, RequirementId, SeatName, Sha, Subject};
pub use next::{Action, Facts, Stop, next};
pub use policy::{Medium, Mode, Policy, Terms};
pub use record::*;
pub use requirement::{Account, Compliance, Requirement, Source};
pub use standing::{Approval, Overruling, RoundState, Standing};
pub use state::{Damage, Round, State};
pub use usage::{Call, Usage, micros};
