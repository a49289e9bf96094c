//! How the user has set git up.

mod display;
mod pushing;
mod tracking;

pub use display::{DiffColours, Display};
pub use pushing::PushTarget;
pub use tracking::Upstream;
