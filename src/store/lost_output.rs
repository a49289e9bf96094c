//! Remembers that output which the user asked for could not be written. The work goes on, and the command then fails.

use std::fmt::Display;
use std::io;
use std::sync::OnceLock;

/// Like stdout and the exit code, this belongs to the whole process.
static FIRST: OnceLock<String> = OnceLock::new();

/// A closed pipe is no loss: its reader has all that it wants.
pub fn check(destination: impl Display, written: io::Result<()>) {
    if let Err(error) = written
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        FIRST.get_or_init(|| format!("cannot write to {destination}: {error}"));
    }
}

/// What the first loss was.
pub fn first() -> Option<&'static str> {
    FIRST.get().map(String::as_str)
}
