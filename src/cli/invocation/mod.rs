//! One process's life: its command line, its runs, its pause, and detaching.

pub mod aliases;
pub mod command_line;
pub mod context;
pub mod detach;
pub mod foreground;
pub mod idle_flags;
pub mod lifecycle;
