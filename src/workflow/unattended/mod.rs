//! Going on with runs while nobody watches.

pub mod pause;
pub mod timer;
pub mod watch;
