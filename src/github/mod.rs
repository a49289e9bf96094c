//! GitHub, behind a small typed interface. Replies are read into tolerant structs of our own, since
//! octocrab's models fail a whole page on one deleted account. `wire.rs` has the rules.

mod accounts;
mod activity;
mod branch_pulls;
mod checks;
mod client;
mod comments;
mod error;
mod host;
mod issues;
mod labelled;
mod merging;
mod names;
mod read_thread;
mod response;
mod reviews;
mod rollup;
mod rules;
mod thread;
mod wire;

pub use branch_pulls::BranchPull;
pub use client::Client;
pub use error::ApiError;
pub use host::{Access, KnownHosts};
pub use issues::{Listed, NewPull};
pub use labelled::Labelled;
pub use names::{Reference, RepoName};
pub use reviews::InlineComment;
pub use thread::{Comment, CommentId, Pull, ReviewThread, Thread};
