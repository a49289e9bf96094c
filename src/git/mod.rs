//! git, behind three types: the user's [`Repository`], our bare [`Mirror`] of it, and the
//! [`Checkout`]s in which agents and gates work.

mod attributes;
mod blobs;
mod checkout;
mod command;
mod committing;
mod conflict;
mod contents;
mod copied_files;
mod fill;
mod health;
mod hidden_edits;
mod lease;
mod memo;
mod mirror;
mod patch;
mod pool;
mod remote;
mod repository;
mod reveal;
mod rewriting;
mod transfer;
mod users_setup;

pub use checkout::{Checkout, Leftovers};
pub use command::{is_commit_id, version};
pub use committing::{HooksFolder, Identity, OwnCommit, StagedFile};
pub use conflict::MarkedMerge;
pub use fill::{RefCopies, RefSource, Sources};
pub use mirror::{Mirror, RefCount};
pub use pool::{Pool, Slot};
pub use remote::Remote;
pub use repository::Repository;
pub use rewriting::CommitSummary;
pub use users_setup::{DiffColours, Display, PushTarget, Upstream};
