//! GitHub, behind a small typed interface. Replies are read into tolerant structs of our own, since
//! octocrab's models fail a whole page on one deleted account.

mod activity;
mod checks;
mod client;
mod host;
mod issues;
mod labelled;
mod merging;
mod names;
mod reviews;
mod rules;
mod thread;

pub use client::{ApiError, Client};
pub use host::Access;
pub use issues::{Listed, NewPull};
pub use labelled::Labelled;
pub use names::{Reference, RepoName};
pub use reviews::{InlineComment, ReviewThread};
pub use thread::{Comment, CommentId, Pull, Thread};
