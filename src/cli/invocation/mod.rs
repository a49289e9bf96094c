//! One process's life: its command line, detaching, signals and notifying.

pub mod command_line;
pub mod detach;
pub mod foreground;
pub mod lifecycle;
