//! An agent's own terminal interface, in a tmux pane. We paste messages into it, and read replies from its transcript.

mod engine;
mod homes;
pub mod locate;
mod opening;
pub mod post;
pub(super) mod reviewer;
mod screen;
#[cfg(test)]
mod tests;
mod transcript;
mod words;

pub use engine::Engine;
pub use homes::{Conversation, Homes};
pub use opening::{Opening, Session};
pub use transcript::Listener;
pub use words::answers;
