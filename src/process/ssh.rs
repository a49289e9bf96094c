//! Asks ssh what a host's name stands for.

use std::time::Duration;

use super::environment::variable;
use super::launch::Launch;
use super::output::Supervision;

/// The `HostName` that ssh would connect to for `alias`. `ssh -G` only prints its settings.
/// `configured` is git's `core.sshCommand`, which may name another file of settings.
pub async fn host_name(alias: &str, configured: Option<&str>) -> Option<String> {
    let command = variable("GIT_SSH_COMMAND");
    let command = command.as_deref().or(configured).unwrap_or("ssh");
    // As git does, we leave the command's words to the shell.
    let script = format!("{command} \"$@\"");
    let output = Launch::new("sh", ["-c", &script, "ssh", "-G", "--", alias])
        .output(Supervision::Direct, Duration::from_secs(10), 64 << 10)
        .await
        .ok()?;
    let settings = String::from_utf8(output.stdout).ok()?;
    let name = settings
        .lines()
        .find_map(|line| line.strip_prefix("hostname "))?;
    Some(name.trim().to_owned())
}
