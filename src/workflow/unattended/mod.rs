//! Going on with runs while nobody watches.

pub mod exit;
pub mod last_command;
pub mod notify;
pub mod pause;
pub mod resting;
pub mod resume;
pub mod stop;
pub mod timer;
pub mod watch;
pub mod watcher;
