#![expect(clippy::unwrap_used, reason = "a broken fixture should fail its test on the spot")]

mod agents;
mod github;
mod http;
mod world;

pub use agents::*;
pub use github::*;
pub use http::Fault;
pub use serde_json::{Value, json};
pub use world::*;
