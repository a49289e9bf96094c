#![expect(
    clippy::unwrap_used,
    reason = "a broken fixture should fail its test on the spot"
)]

mod agents;
mod bots;
mod ci;
mod conversation;
mod github;
mod http;
mod issues;
mod labels;
mod server;
mod terminal;
mod trap;
mod world;

pub use agents::*;
pub use bots::*;
pub use ci::{Ci, suite};
pub use conversation::Conversation;
pub use github::*;
pub use http::{Fault, serve};
pub use issues::*;
pub use serde_json::{Value, json};
pub use server::*;
pub use terminal::*;
pub use trap::*;
pub use world::*;
