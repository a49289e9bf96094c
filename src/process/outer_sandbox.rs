//! Notices that codex has started agent-loop inside its sandbox.
//!
//! There the home folder is read-only, agents reach no service, and a detached run dies with the command.

use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};

use super::environment::variable;
use crate::error::failure;

pub const HINT: &str = "run agent-loop outside codex's sandbox: ask for escalated permissions for this command, or run it in a terminal";

/// Set only inside the sandbox, and only on macOS.
const SANDBOX: &str = "CODEX_SANDBOX";
/// codex also sets this for a command that it lets out of a sandbox with no network.
const NETWORK_DISABLED: &str = "CODEX_SANDBOX_NETWORK_DISABLED";
/// Set for every command, and the only sign of a Linux sandbox that has a network.
const THREAD: &str = "CODEX_THREAD_ID";

pub fn is_inside() -> bool {
    if variable(SANDBOX).is_some() {
        return true;
    }
    let is_run_by_codex = variable(NETWORK_DISABLED).or(variable(THREAD)).is_some();
    let has_read_only_home = || {
        let home = etcetera::home_dir().unwrap_or_default();
        access(&home, AccessFlags::W_OK) == Err(Errno::EROFS)
    };
    is_run_by_codex && has_read_only_home()
}

/// A note, if the variables speak of a sandbox that does not seem to hold this process.
pub fn doubt() -> Option<String> {
    variable(NETWORK_DISABLED)?;
    Some(format!(
        "{NETWORK_DISABLED} is set; if agents cannot connect or a detached run dies, {HINT}"
    ))
}

/// `needed_for` completes "inside codex's sandbox, where".
pub fn require_outside(needed_for: &str) -> anyhow::Result<()> {
    if is_inside() {
        let message = format!("this is inside codex's sandbox, where {needed_for}");
        return Err(failure(message, HINT));
    }
    Ok(())
}
