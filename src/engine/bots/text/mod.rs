//! Reads the text of a bot's review or comment.
//!
//! `markdown` cuts the text into lines, `body` divides the lines into findings and prose, and
//! `reading` says what the whole amounts to.

mod body;
mod markdown;
mod markup;
mod reading;

pub(super) use body::Remark;
pub(super) use markup::{identity, plain, title_and_detail, without_comments};
pub use reading::{Reading, TextKind};
