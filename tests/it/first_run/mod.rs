//! What a newcomer meets: the help, `init`, the notes of a run, and the manual's commands.

#![expect(
    clippy::unwrap_used,
    reason = "a broken fixture should fail its test on the spot"
)]

mod help;
mod idle_flags;
mod init;
mod manual;
