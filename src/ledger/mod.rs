//! Where records are kept: in comments, in the wire format that coding-review-agent-loop also reads
//! and writes, or in a local JSON Lines file. docs/formats.md describes both.

mod codec;
pub mod commands;
mod compose;
pub mod discussion;
pub mod file;
mod history;
mod import;
mod layout;
pub mod marker;
pub mod notice;
mod page;
pub mod plan;
mod read;
mod seal;
pub mod sidecar;
mod signature;
#[cfg(test)]
mod tests;
pub mod threads;
mod trust;
mod wire;

pub use compose::compose;
pub use history::{History, Link};
pub use layout::inline_comment;
pub use read::read_comments;
pub use seal::{BODY_LIMIT, seal};
pub use signature::Signer;
pub use trust::Trust;
pub use wire::Flow;
