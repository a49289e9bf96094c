//! What is under review, and where its ledger lives.

pub mod address;
mod base_choice;
pub mod coder_checkout;
mod common;
mod conversation;
mod fetch;
mod flow;
mod flow_files;
mod issue;
mod local;
mod location;
mod name;
pub mod plan_file;
mod pull;
mod range;
pub mod recorded_policy;
mod target;
mod task_spec;
mod work;

pub use common::{Delivery, Observation, Range, TargetCommon, TaskSpec};
pub use conversation::{Connection, Conversation, Prospect, journal_of};
pub use flow::{engine_of, implementer_of};
pub use flow_files::{journal_of_flow, keep_settings, no_such_flow, read_flow, write_flow};
pub use issue::{Issue, TASK_KEY};
pub use local::ledger_of;
pub use location::latest_local_run;
pub use name::{Assignment, Base, FlowRef, ForkTrust, IssueRef, LocalRange, TargetName, WorkRef};
pub use pull::PullRequest;
pub use target::Target;
pub use work::WorkFlags;
